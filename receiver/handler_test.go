package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hookfleet/hookfleet/receiver"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestHandlerStatuses(t *testing.T) {
	t.Parallel()
	key := newSecret()
	returning := func(err error) receiver.ProcessFunc {
		return func(context.Context, receiver.Webhook) error { return err }
	}
	streaming := func(body io.Reader) func(*http.Request) {
		return func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(body), -1 }
	}
	for _, c := range []struct {
		name    string
		alter   func(*http.Request)
		process receiver.ProcessFunc
		status  int
		reason  receiver.Reason
	}{
		{"success, at the body limit", nil, accept, 204, accepted},
		{"no headers", func(r *http.Request) { r.Header = nil }, nil, 400, "malformed"},
		{"forged", func(r *http.Request) { r.Header.Set("Webhook-Id", "x") }, nil, 401, "no_valid_signature"},
		{"stale", func(r *http.Request) { r.Header = signed("id", 1, event, key) }, nil, 401, "timestamp_outside_tolerance"},
		{"GET", func(r *http.Request) { r.Method = http.MethodGet }, nil, 405, "method_not_allowed"},
		{"declared too large", func(r *http.Request) { r.ContentLength++ }, nil, 413, "body_too_large"},
		{"endless", streaming(endless{}), nil, 413, "body_too_large"},
		{"broken off", streaming(iotest.ErrReader(errors.New("private"))), nil, 503, "body_unreadable"},
		{"unprocessable", nil, returning(fmt.Errorf("private: %w", receiver.ErrUnprocessable)), 422, "unprocessable"},
		{"failure", nil, returning(errors.New("private")), 500, "processing_failed"},
		{"panic", nil, func(context.Context, receiver.Webhook) error { panic("private") }, 500, "processing_failed"},
		{"bad envelope", nil, func(context.Context, receiver.Webhook) error {
			_, err := receiver.Webhook{}.Envelope()
			return fmt.Errorf("private: %w", err)
		}, 400, "malformed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var reported receiver.Rejection
			r := newReceiver(receiver.Options{
				Keys: receiver.FixedKeys(key), MaxBodyBytes: int64(len(event)),
				OnReject: func(_ *http.Request, rejection receiver.Rejection) { reported = rejection },
			})
			request := newRequest(signed("id", epoch, event, key), event)
			if c.alter != nil {
				c.alter(request)
			}
			response := serve(r.Handler(c.process), request)
			expect(t, "status", response.Code, c.status)
			expect(t, "reason", reported.Reason, c.reason)
			if c.reason != accepted {
				expect(t, "reported status", reported.Status, c.status)
				expect(t, "id is reported", reported.ID == "id", c.process != nil)
			}
			if text := response.Body.String(); !strings.HasPrefix(text, string(c.reason)) || strings.Contains(text, "private") {
				t.Errorf("answered %q", text)
			}
		})
	}
}

func TestDefaultBodyLimitFitsTheLargestEvent(t *testing.T) {
	t.Parallel()
	key := newSecret()
	body := `{"type":"a","data":{"k":"` + strings.Repeat("x", 1<<20) + `"}}`
	handler := newReceiver(receiver.Options{Keys: receiver.FixedKeys(key)}).Handler(accept)
	expect(t, "status", serve(handler, newRequest(signed("id", epoch, body, key), body)).Code, 204)
}
