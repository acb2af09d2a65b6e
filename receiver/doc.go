// Package receiver verifies webhooks and processes each of them once. It links
// only the standard library and package signing.
//
// # Accepting a webhook
//
// [New] makes a [Receiver], which checks a request's headers, timestamp,
// signature and, if asked, audience. Its keys come from a [KeyProvider]:
// [FixedKeys] for secrets that you hold, or [NewPublishedKeys] for public keys
// that the sender publishes and rotates.
//
// [Receiver.Handler] wraps your function in a [net/http.Handler] whose statuses
// tell the sender whether to try again. With another HTTP framework, call
// [Receiver.Verify] and answer with [StatusCode].
//
// # Processing it once
//
// Senders repeat a webhook whenever they are unsure that it arrived. A [Store]
// records the webhook's id in the same SQL transaction as your own writes, so
// that either both are committed or neither is. Wrap your function in
// [Store.Once]. PostgreSQL, MySQL and SQLite work, with the driver of your choice.
//
// # Failures
//
// A request that is at fault gives an [*Error], which is either [ErrMalformed]
// or [ErrRejected]. [ErrKeysUnavailable] is neither: the request may be good, and
// the sender should repeat it.
//
// A [Verifier] checks signatures alone, such as those of stored requests.
package receiver
