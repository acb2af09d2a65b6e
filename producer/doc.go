// Package producer is what an application imports to send webhooks.
//
// [New] returns a [Client] on the application's go-redis client, and
// [Client.Tenant] scopes it to one customer. On a [Tenant]:
//
//   - [Tenant.Register] stores an endpoint and returns its secret.
//     [Tenant.Update], [Tenant.Rotate], [Tenant.Test] and [Tenant.Unregister]
//     see it through its life.
//   - [Tenant.Dispatch] queues an [Event] for every registration that wants it.
//     Workers, from package worker or cmd/worker, do the sending.
//   - [Tenant.Attempts] answers "why did I not get it?".
//   - [Tenant.DeadLetters] lists what could not be delivered, and [Tenant.Replay]
//     and [Tenant.ReplayAll] send it again.
//
// Errors have a kind, such as [ErrInvalid] or [ErrUnavailable], for errors.Is.
// None contains a secret, a header's value, or more of a URL than its host.
package producer
