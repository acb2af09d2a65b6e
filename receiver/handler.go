package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
)

// ProcessFunc acts on a verified webhook. An error or a panic makes the sender try
// again, unless the error matches [ErrUnprocessable] or comes from
// [Webhook.Envelope]. It also runs for repeats, unless [Store.Once] made it.
type ProcessFunc func(ctx context.Context, webhook Webhook) error

// Rejection describes a request that the handler did not answer with 204.
type Rejection struct {
	Status int
	Reason Reason
	ID     string // empty unless the webhook verified
	Err    error
}

// Handler returns an endpoint that verifies each POST and passes it to process.
// It answers:
//
//	204  process returned nil
//	400  the request is malformed
//	401  the request is rejected
//	405  the method is not POST
//	413  the body is over Options.MaxBodyBytes
//	422  process returned ErrUnprocessable
//	500  process failed or panicked
//	503  the keys are unavailable, or the body broke off
//
// The text of an error from process is never sent to the caller.
func (r *Receiver) Handler(process ProcessFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		rejection := r.serve(w, request, process)
		if rejection.Err == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		rejection.Status = rejection.Reason.status()
		r.options.OnReject(request, rejection)
		rejection.write(w)
	})
}

func (r *Receiver) serve(w http.ResponseWriter, request *http.Request, process ProcessFunc) Rejection {
	if request.Method != http.MethodPost {
		return Rejection{Reason: ReasonMethodNotAllowed, Err: errors.New("a webhook must be a POST")}
	}
	body, err := readBody(w, request, r.options.MaxBodyBytes)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return Rejection{Reason: ReasonBodyTooLarge, Err: fmt.Errorf("the body is over the limit of %d bytes", tooLarge.Limit)}
	}
	if err != nil {
		// A slow network is no reason for the sender to give up, as a 4xx would make it.
		return Rejection{Reason: ReasonBodyUnreadable, Err: fmt.Errorf("read the body: %w", err)}
	}
	webhook, err := r.Verify(request.Context(), request.Header, body)
	if err == nil {
		err = process.callRecovering(request.Context(), webhook)
	}
	if err != nil {
		return Rejection{Reason: reasonFor(err), ID: webhook.ID, Err: err}
	}
	return Rejection{}
}

func readBody(w http.ResponseWriter, request *http.Request, limit int64) ([]byte, error) {
	if request.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	return io.ReadAll(http.MaxBytesReader(w, request.Body, limit))
}

func (process ProcessFunc) callRecovering(ctx context.Context, webhook Webhook) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return process(ctx, webhook)
}

// write answers with the reason, and with detail only where this package wrote it.
func (r Rejection) write(w http.ResponseWriter) {
	text := string(r.Reason)
	if fault, ok := errors.AsType[*Error](r.Err); ok && fault.Reason == r.Reason {
		text = fault.Error()
	}
	switch r.Reason {
	case ReasonMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case ReasonKeysUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(int(defaultRefreshInterval.Seconds())))
	case ReasonBodyTooLarge:
		text += ": " + r.Err.Error()
	}
	http.Error(w, text, r.Status)
}

func logProcessingFailure(request *http.Request, rejection Rejection) {
	if rejection.ID != "" {
		slog.ErrorContext(request.Context(), "webhook not processed",
			"id", rejection.ID, "reason", string(rejection.Reason), "error", rejection.Err)
	}
}
