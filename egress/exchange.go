package egress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	keptBodyBytes = 1 << 10
	// Reading a body to its end keeps the connection usable. Past these
	// bounds a new connection is the cheaper choice.
	maxDrainBytes = 64 << 10
	maxBodyWait   = time.Second
)

var errBadResponse = fmt.Errorf("the response is cut short, is not valid HTTP, or has over %d KiB of headers", maxHeaderBytes>>10)

// Response is what a destination answered.
type Response struct {
	Status int
	// RetryAfter is the Retry-After header, unparsed.
	RetryAfter string
	// Body is at most the first 1 KiB, as it arrived. It need not be text.
	Body []byte
}

// exchange is one request to a checked destination. It is also that request's
// context, which is how the checked addresses reach the dialer.
type exchange struct {
	context.Context
	dest   destination
	useTLS bool

	trace    httptrace.ClientTrace
	reused   atomic.Bool
	answered atomic.Bool
}

type exchangeKey struct{}

func (ex *exchange) Value(key any) any {
	if key == (exchangeKey{}) {
		return ex
	}
	return ex.Context.Value(key)
}

func (ex *exchange) send(transport *http.Transport, target *url.URL, header http.Header, body []byte) (Response, error) {
	ex.trace.GotConn = func(conn httptrace.GotConnInfo) { ex.reused.Store(conn.Reused) }
	ex.trace.GotFirstResponseByte = func() { ex.answered.Store(true) }
	ctx := httptrace.WithClientTrace(ex, &ex.trace)

	resp, err := roundTrip(transport, newRequest(ctx, target, header, body))
	if err != nil && ex.reused.Load() && !ex.answered.Load() && ex.Err() == nil {
		resp, err = resend(transport, newRequest(ctx, target, header, body))
	}
	switch {
	case err == nil:
		return resp, nil
	case ex.Err() != nil:
		return Response{}, ex.Err()
	case ex.answered.Load():
		// net/http quotes what it cannot parse, which may be an echo of the URL.
		return Response{}, errBadResponse
	case errors.Is(err, io.EOF):
		return Response{}, fmt.Errorf("the connection was closed without a response: %w", err)
	}
	return Response{}, err
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

// hostPort is the address in u, with its scheme's port if it has none.
func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// resend uses a connection of its own. Taking another from the pool could
// repeat the request once for every idle connection to the host.
func resend(transport *http.Transport, req *http.Request) (Response, error) {
	conn, err := transport.NewClientConn(req.Context(), req.URL.Scheme, hostPort(req.URL))
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = conn.Close() }()
	return roundTrip(conn, req)
}

func newRequest(ctx context.Context, target *url.URL, header http.Header, body []byte) *http.Request {
	req := http.Request{Method: http.MethodPost, URL: target, Header: header, ContentLength: int64(len(body))}
	if len(body) > 0 {
		// net/http knows this very pair of types, and writes header and body together.
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	return req.WithContext(ctx)
}

func roundTrip(via http.RoundTripper, req *http.Request) (Response, error) {
	resp, err := via.RoundTrip(req)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	return Response{Status: resp.StatusCode, RetryAfter: resp.Header.Get("Retry-After"), Body: readBodyStart(resp)}, nil
}

// readBodyStart ignores read errors: the status is the answer, whatever becomes of the body.
func readBodyStart(resp *http.Response) []byte {
	if resp.Body == http.NoBody {
		return nil
	}
	giveUp := time.AfterFunc(maxBodyWait, func() { _ = resp.Body.Close() })
	defer giveUp.Stop()

	size := int64(keptBodyBytes)
	if resp.ContentLength > 0 {
		size = min(size, resp.ContentLength)
	}
	start := make([]byte, size)
	n, err := io.ReadFull(resp.Body, start)
	if err == nil && int64(n) != resp.ContentLength && resp.ContentLength <= maxDrainBytes {
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrainBytes)
	}
	return start[:n]
}
