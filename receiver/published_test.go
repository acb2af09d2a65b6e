package receiver_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

// publisher is a sender's keys URL, and a receiver that uses it.
type publisher struct {
	clock
	answer            atomic.Pointer[http.HandlerFunc]
	fetches, failures atomic.Int64
	keys              *receiver.PublishedKeys
	handler           http.Handler
}

func newPublisher(t *testing.T, timeout time.Duration) *publisher {
	p := &publisher{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.fetches.Add(1)
		(*p.answer.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	p.keys = must(receiver.NewPublishedKeys(receiver.PublishedKeysOptions{
		URL: server.URL + "/keys?token=private", Client: server.Client(), Now: p.now, Timeout: timeout,
		OnError: func(err error) {
			p.failures.Add(1)
			expect(t, "the error shows the URL", strings.Contains(err.Error(), "private"), false)
		},
	}))
	p.handler = newReceiver(receiver.Options{Keys: p.keys, Now: p.now}).Handler(accept)
	return p
}

func document(keys ...signing.Key) string {
	var entries []string
	for _, key := range keys {
		entries = append(entries, `{"key":"`+key.Reveal()+`"}`)
	}
	return `{"keys":[` + strings.Join(entries, ",") + `]}`
}

func answering(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func (p *publisher) set(answer http.HandlerFunc) { p.answer.Store(&answer) }
func (p *publisher) publish(keys ...signing.Key) { p.set(answering(document(keys...))) }

func (p *publisher) deliver(keys ...signing.Key) int {
	return serve(p.handler, newRequest(signed("id", p.now().Unix(), event, keys...), event)).Code
}

func TestRotationRefusesNothing(t *testing.T) {
	t.Parallel()
	for _, overlap := range []time.Duration{0, time.Second, 24 * time.Hour} {
		p := newPublisher(t, time.Minute)
		old, oldPublic := newKeyPair()
		p.publish(oldPublic)
		burst := func(phase string, keys ...signing.Key) {
			together(10, func(int) { expect(t, phase+" an overlap of "+overlap.String(), p.deliver(keys...), 204) })
		}
		burst("before", old)
		for range 2 {
			next, nextPublic := newKeyPair()
			p.publish(nextPublic, oldPublic)
			p.advance(overlap)
			burst("during", next, old)
			p.publish(nextPublic)
			burst("after", next)
			old, oldPublic = next, nextPublic
		}
	}
}

func TestAThousandForgeriesCauseOneFetch(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, time.Minute)
	private, public := newKeyPair()
	p.publish(public)
	forgery := signed("id", epoch, event, newSecret())
	for round := range int64(2) { // with no keys yet, then with keys cached
		var rejected atomic.Int64
		together(1000, func(int) {
			response := serve(p.handler, newRequest(forgery, event))
			if response.Code == 401 {
				rejected.Add(1)
			} else if response.Code != 503 || response.Header().Get("Retry-After") != "5" {
				t.Errorf("answered %d %v", response.Code, response.Header())
			}
		})
		expect(t, "genuine", p.deliver(private), 204)
		expect(t, "fetches", p.fetches.Load(), round+1)
		expect(t, "rejected for good", rejected.Load(), 1)
		p.advance(5 * time.Second)
	}
}

func TestWithdrawnKeyStopsWorking(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	_, other := newKeyPair()
	for after, want := range map[string]int{document(other): 401, document(): 401, `{"keys":[{"key":"future_AAAA"}]}`: 503} {
		p := newPublisher(t, time.Minute)
		p.publish(public)
		expect(t, "published", p.deliver(private), 204)
		p.set(answering(after))
		p.advance(5*time.Minute - 1)
		expect(t, "cached", p.deliver(private), 204)
		p.advance(1)
		expect(t, after, p.deliver(private), want)
		expect(t, "fetches", p.fetches.Load(), 2)
	}
}

func TestFailedFetchKeepsTheLastGoodKeys(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	next, nextPublic := newKeyPair()
	for name, failure := range map[string]http.HandlerFunc{
		"404":       http.NotFound,
		"redirect":  http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP,
		"HTML":      answering("<html>"),
		"no list":   answering("{}"),
		"cut short": answering(`{"keys":[`),
		"too many":  answering(`{"keys":[` + strings.Repeat("{},", 16) + `{}]}`),
		"endless":   func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, endless{}) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPublisher(t, time.Minute)
			p.publish(public)
			expect(t, "before", p.deliver(private), 204)
			p.set(failure)
			p.advance(time.Hour)
			for range 3 {
				expect(t, "old key", p.deliver(private), 204)
				expect(t, "new key", p.deliver(next), 503)
			}
			expect(t, "fetches", p.fetches.Load(), 2)
			expect(t, "failures", p.failures.Load(), 1)
			p.publish(nextPublic)
			p.advance(5 * time.Second)
			expect(t, "recovered", p.deliver(next), 204)
		})
	}
}

func TestPublishedSecretsAreNotUsed(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, time.Minute)
	secret := newSecret()
	leaked, _ := newKeyPair()
	private, public := newKeyPair()
	p.set(answering("\ufeff" + document(secret, leaked, public) + "\r\n"))
	expect(t, "secret and private key", p.deliver(secret, leaked), 503)
	expect(t, "public key", p.deliver(private), 204)
}

func TestFetchTimesOut(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 200*time.Millisecond)
	p.set(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := p.keys.Refresh(t.Context())
	expect(t, "timed out", errors.Is(err, context.DeadlineExceeded), true)
}

func TestFetchOutlivesItsCallerButCannotRejectLaterOnes(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, time.Minute)
	private, public := newKeyPair()
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	p.set(func(w http.ResponseWriter, r *http.Request) {
		cancel()
		<-release
		answering(document(public))(w, r)
	})
	_, err := p.keys.Refresh(ctx)
	expect(t, "first caller", err, context.Canceled)
	close(release)

	newerThanTheFetch, _ := newKeyPair()
	expect(t, "newer key", p.deliver(newerThanTheFetch), 503)
	expect(t, "fetched key", p.deliver(private), 204)
	expect(t, "fetches", p.fetches.Load(), 1)
}

func TestBadPublishedKeysOptions(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]receiver.PublishedKeysOptions{
		".URL":             {},
		"https://":         {URL: "http://sender.invalid/keys"},
		".Timeout":         {URL: "https://sender.invalid/keys", Timeout: -1},
		".RefreshInterval": {URL: "https://sender.invalid/keys", RefreshInterval: time.Hour},
	} {
		_, err := receiver.NewPublishedKeys(options)
		expectError(t, err, want)
	}
}
