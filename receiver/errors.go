package receiver

import (
	"errors"
	"fmt"
	"net/http"
)

var (
	// ErrMalformed matches an [*Error] for headers or an envelope that break the format.
	ErrMalformed = errors.New("malformed webhook")

	// ErrRejected matches an [*Error] for a well-formed request that cannot be trusted.
	ErrRejected = errors.New("rejected webhook")

	// ErrKeysUnavailable means that no known key verified the request, and the
	// sender's current keys could not be had. The request may be genuine.
	ErrKeysUnavailable = errors.New("no known key verifies the webhook, and the sender's current keys are unavailable")

	// ErrUnprocessable is what a [ProcessFunc] returns, or wraps, for an event that
	// no retry can make it process.
	ErrUnprocessable = errors.New("the event can never be processed")
)

// Reason says why a request was not accepted. The texts are stable and few, so
// they suit a metric's label.
type Reason string

// The reasons of an [*Error]. The first three are rejections.
const (
	ReasonTimestampOutsideTolerance Reason = "timestamp_outside_tolerance"
	ReasonNoValidSignature          Reason = "no_valid_signature"
	ReasonAudienceMismatch          Reason = "audience_mismatch"
	ReasonMalformed                 Reason = "malformed"
)

// The further reasons that a [Rejection] can have.
const (
	ReasonMethodNotAllowed Reason = "method_not_allowed"
	ReasonBodyTooLarge     Reason = "body_too_large"
	ReasonBodyUnreadable   Reason = "body_unreadable"
	ReasonKeysUnavailable  Reason = "keys_unavailable"
	ReasonUnprocessable    Reason = "unprocessable"
	ReasonProcessingFailed Reason = "processing_failed"
)

// Error is a fault in a request. [errors.As] catches both kinds; [errors.Is] with
// [ErrMalformed] or [ErrRejected] tells them apart. Its text is safe to log and
// to send back.
type Error struct {
	Reason Reason
	Detail string
}

func (e *Error) Error() string { return string(e.Reason) + ": " + e.Detail }

// Unwrap returns the kind of failure: [ErrMalformed] or [ErrRejected].
func (e *Error) Unwrap() error {
	if e.Reason == ReasonMalformed {
		return ErrMalformed
	}
	return ErrRejected
}

func malformed(format string, args ...any) error {
	return &Error{Reason: ReasonMalformed, Detail: fmt.Sprintf(format, args...)}
}

// StatusCode returns the HTTP status for the result of [Receiver.Verify] or of a
// [ProcessFunc]. Senders give up on a 4xx and try again after a 5xx.
func StatusCode(err error) int {
	if err == nil {
		return http.StatusNoContent
	}
	return reasonFor(err).status()
}

func reasonFor(err error) Reason {
	if errors.Is(err, ErrUnprocessable) {
		return ReasonUnprocessable
	}
	if errors.Is(err, ErrKeysUnavailable) {
		return ReasonKeysUnavailable
	}
	if fault, ok := errors.AsType[*Error](err); ok {
		return fault.Reason
	}
	return ReasonProcessingFailed
}

func (r Reason) status() int {
	switch r {
	case ReasonMalformed:
		return http.StatusBadRequest
	case ReasonTimestampOutsideTolerance, ReasonNoValidSignature, ReasonAudienceMismatch:
		return http.StatusUnauthorized
	case ReasonMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case ReasonBodyTooLarge:
		return http.StatusRequestEntityTooLarge
	case ReasonUnprocessable:
		return http.StatusUnprocessableEntity
	case ReasonKeysUnavailable, ReasonBodyUnreadable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
