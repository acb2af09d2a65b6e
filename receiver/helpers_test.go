package receiver_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

const (
	epoch = 1798859045
	event = `{"type":"invoice.paid","data":{"invoice":"inv_1"}}`
)

// clock starts at epoch and moves only when told to.
type clock struct{ elapsed atomic.Int64 }

func (c *clock) now() time.Time          { return time.Unix(epoch, c.elapsed.Load()) }
func (c *clock) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSecret() signing.Key { return signing.NewSecret(signing.Standard) }

func newKeyPair() (private, public signing.Key) {
	private = must(signing.NewEd25519())
	public, _ = private.Public()
	return private, public
}

// newReceiver stops the clock at epoch, and keeps rejections out of the log.
func newReceiver(options receiver.Options) *receiver.Receiver {
	if options.Now == nil {
		options.Now = new(clock).now
	}
	if options.OnReject == nil {
		options.OnReject = func(*http.Request, receiver.Rejection) {}
	}
	return must(receiver.New(options))
}

func signed(id string, timestamp int64, body string, keys ...signing.Key) http.Header {
	header := http.Header{}
	header.Set(signing.HeaderID, id)
	header.Set(signing.HeaderTimestamp, strconv.FormatInt(timestamp, 10))
	header.Set(signing.HeaderSignature, must(signing.Sign(id, timestamp, []byte(body), keys...)))
	return header
}

func signedNextPDF(body string, key signing.Key) http.Header {
	header := http.Header{}
	header.Set(signing.HeaderNextPDFTimestamp, strconv.Itoa(epoch))
	header.Set(signing.HeaderNextPDFSignature, must(signing.SignNextPDF(epoch, []byte(body), key)))
	return header
}

func newRequest(header http.Header, body string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/", bytes.NewBufferString(body))
	request.Header = header
	return request
}

func serve(handler http.Handler, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func accept(context.Context, receiver.Webhook) error { return nil }

// together runs n calls at once, and waits for them.
func together(n int, call func(i int)) {
	var group sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		group.Go(func() {
			<-start
			call(i)
		})
	}
	close(start)
	group.Wait()
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
