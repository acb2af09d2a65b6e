package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hookfleet/hookfleet/signing"
)

const (
	defaultTolerance = 5 * time.Minute
	// Room for a sender's default limit of 1 MiB of data, and its envelope.
	defaultMaxBodyBytes = 2 << 20
)

// Options configures a [Receiver]. Only Keys is required.
type Options struct {
	// Keys provides the sender's keys.
	Keys KeyProvider

	// Format is the wire format to accept. The default is [signing.Standard].
	Format signing.Format

	// Audience, if set, must equal the envelope's audience. It keeps out webhooks
	// that the same key signed for someone else.
	Audience string

	// Tolerance is how far a request's timestamp may be from the clock, either
	// way, in whole seconds. The default is five minutes.
	Tolerance time.Duration

	// Now is the clock. The default is [time.Now].
	Now func() time.Time

	// MaxBodyBytes is the largest body that the handler reads. The default is 2 MiB.
	MaxBodyBytes int64

	// OnReject is called, perhaps concurrently, for every request that the handler
	// does not answer with 204. The default logs the failures of your [ProcessFunc]
	// to slog's default logger, and nothing that a stranger can cause.
	OnReject func(*http.Request, Rejection)
}

// Receiver decides whether a request is a genuine, recent webhook meant for this
// endpoint. It is safe for concurrent use.
type Receiver struct {
	options Options
}

// New returns a Receiver, or an error that names every bad option.
func New(options Options) (*Receiver, error) {
	var problems []error
	check := func(field string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("receiver: Options.%s: %w", field, err))
		}
	}
	format, err := signing.ParseFormat(string(options.Format))
	check("Format", err)
	if err == nil {
		check("Keys", checkProvider(format, options.Keys))
	}
	if format == signing.NextPDF && options.Audience != "" {
		check("Audience", errors.New("the nextpdf format has no audience: leave it empty"))
	}
	options.Format = format
	if options.Tolerance = cmp.Or(options.Tolerance, defaultTolerance); options.Tolerance < time.Second {
		check("Tolerance", fmt.Errorf("%s is under a second: give a duration such as 5*time.Minute", options.Tolerance))
	}
	if options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, defaultMaxBodyBytes); options.MaxBodyBytes < 0 {
		check("MaxBodyBytes", errors.New("it is negative: give a size, or 0 for the default"))
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	options.Now = orSystemClock(options.Now)
	if options.OnReject == nil {
		options.OnReject = logProcessingFailure
	}
	return &Receiver{options: options}, nil
}

func orSystemClock(now func() time.Time) func() time.Time {
	if now == nil {
		return time.Now
	}
	return now
}

// Verify checks a request's headers, timestamp, signature and audience, in that
// order. The body must be the very bytes that arrived. The error is an [*Error] or
// matches [ErrKeysUnavailable]; [StatusCode] gives the answer for either.
//
// Verify accepts a repeat of a webhook. A [Store] is what processes it only once.
func (r *Receiver) Verify(ctx context.Context, header http.Header, body []byte) (Webhook, error) {
	var signed signedHeaders
	if err := signed.parse(r.options.Format, header); err != nil {
		return Webhook{}, err
	}
	if err := r.checkTimestamp(signed.timestamp); err != nil {
		return Webhook{}, err
	}
	if err := r.checkSignature(ctx, &signed, body); err != nil {
		return Webhook{}, err
	}
	webhook := Webhook{ID: signed.id, Timestamp: time.Unix(signed.timestamp, 0), Body: body}
	if r.options.Format == signing.Standard && r.options.Audience == "" {
		return webhook, nil
	}

	envelope, err := parseEnvelope(r.options.Format, body)
	if err != nil {
		return Webhook{}, err
	}
	if envelope.Audience != r.options.Audience {
		return Webhook{}, &Error{
			Reason: ReasonAudienceMismatch,
			Detail: fmt.Sprintf("the webhook's audience is %.100q, which is not this endpoint's", envelope.Audience),
		}
	}
	webhook.ID = cmp.Or(signed.id, envelope.deliveryID)
	webhook.envelope = &envelope
	return webhook, nil
}

// checkTimestamp counts in seconds, as twelve digits would overflow a Duration.
func (r *Receiver) checkTimestamp(timestamp int64) error {
	distance, direction := r.options.Now().Unix()-timestamp, "past"
	if distance < 0 {
		distance, direction = -distance, "future"
	}
	tolerance := int64(r.options.Tolerance / time.Second)
	if distance <= tolerance {
		return nil
	}
	return &Error{
		Reason: ReasonTimestampOutsideTolerance,
		Detail: fmt.Sprintf("the timestamp is %d s in the %s and the tolerance is %d s: check both clocks", distance, direction, tolerance),
	}
}

func (r *Receiver) checkSignature(ctx context.Context, signed *signedHeaders, body []byte) error {
	cached := r.options.Keys.Keys()
	if signed.verify(body, cached) {
		return nil
	}
	refreshed, err := r.options.Keys.Refresh(ctx)
	if signed.verify(body, untried(refreshed, cached)) {
		if published, ok := r.options.Keys.(*PublishedKeys); ok {
			published.liftHold()
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrKeysUnavailable, err)
	}
	return noValidSignature()
}

// untried spares a forgery from being hashed twice under the same key.
func untried(keys, tried []signing.Key) []signing.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key signing.Key) bool { return slices.Contains(tried, key) })
}
