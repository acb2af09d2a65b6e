package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hookfleet/hookfleet/signing"
)

const (
	maxKeyAge           = 5 * time.Minute
	defaultFetchTimeout = 5 * time.Second
	// Well inside the 15 seconds over which the shortest retry policy runs.
	defaultRefreshInterval = 5 * time.Second
)

var errRefreshHeldBack = errors.New("the keys were fetched just before this request")

// PublishedKeysOptions configures [PublishedKeys]. Only URL is required.
type PublishedKeysOptions struct {
	// URL is the HTTPS address of the document {"keys":[{"key":"whpk_…"}]}.
	URL string

	// Client makes the requests. The default is [http.DefaultClient]. Redirects are
	// never followed, whatever its policy.
	Client *http.Client

	// Timeout bounds one fetch. The default is five seconds.
	Timeout time.Duration

	// RefreshInterval is the least time between the fetches that bad requests
	// cause, and between failing ones. The default is five seconds.
	RefreshInterval time.Duration

	// Now is the clock by which keys age. The default is [time.Now].
	Now func() time.Time

	// OnError is called for each failed fetch, which might otherwise go unseen while
	// the last good keys serve. The default logs to slog's default logger.
	OnError func(error)
}

// PublishedKeys provides the Ed25519 public keys that a sender publishes.
//
// It fetches them for the first request, for a request that they do not verify,
// and for the first request after they turn five minutes old. Concurrent requests
// share one fetch. If a fetch fails the last good keys stay in use. It runs nothing
// between requests, and needs no closing.
type PublishedKeys struct {
	options PublishedKeysOptions
	host    string

	mu        sync.RWMutex
	keys      []signing.Key
	expires   time.Time
	lastErr   error         // of the latest fetch
	holdUntil time.Time     // no fetch starts before this
	fetching  chan struct{} // closed when the running fetch ends; nil if none runs
}

// NewPublishedKeys returns a provider that has fetched nothing yet. To find a wrong
// URL at start, call [PublishedKeys.Refresh].
func NewPublishedKeys(options PublishedKeysOptions) (*PublishedKeys, error) {
	options.URL = strings.TrimSpace(options.URL)
	options.Timeout = cmp.Or(options.Timeout, defaultFetchTimeout)
	options.RefreshInterval = cmp.Or(options.RefreshInterval, defaultRefreshInterval)
	options.Now = orSystemClock(options.Now)
	if options.OnError == nil {
		options.OnError = func(err error) { slog.Warn("webhook keys not refreshed", "error", err) }
	}
	address, err := url.Parse(options.URL)
	switch {
	case err != nil || address.Scheme != "https" || address.Hostname() == "":
		return nil, errors.New("receiver: PublishedKeysOptions.URL: give an https:// address, since whoever can alter the keys can forge webhooks")
	case options.Timeout < 0:
		return nil, errors.New("receiver: PublishedKeysOptions.Timeout: it is negative: give a duration, or 0 for the default")
	case options.RefreshInterval < 0 || options.RefreshInterval > time.Minute:
		return nil, errors.New("receiver: PublishedKeysOptions.RefreshInterval: give at most a minute, or 0 for the default")
	}
	client := *cmp.Or(options.Client, http.DefaultClient)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	options.Client = &client
	return &PublishedKeys{options: options, host: address.Host}, nil
}

// Keys returns the keys if they are less than five minutes old.
func (p *PublishedKeys) Keys() []signing.Key {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.options.Now().Before(p.expires) {
		return p.keys
	}
	return nil
}

// Refresh fetches the keys unless that is held back, and returns the last good
// ones. Only a caller that started the fetch can get a nil error: a fetch that was
// already running may have missed a rotation.
func (p *PublishedKeys) Refresh(ctx context.Context) ([]signing.Key, error) {
	done, err := p.startFetch(ctx)
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.keys, cmp.Or(p.lastErr, err)
}

// startFetch returns the fetch to wait for, if any, and an error unless it is new.
func (p *PublishedKeys) startFetch(ctx context.Context) (<-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.options.Now()
	if p.fetching != nil || now.Before(p.holdUntil) {
		return p.fetching, errRefreshHeldBack
	}
	p.fetching = make(chan struct{})
	// Others will wait for this fetch, so its first caller may not cancel it.
	go p.fetch(context.WithoutCancel(ctx), now)
	return p.fetching, nil
}

func (p *PublishedKeys) fetch(ctx context.Context, started time.Time) {
	ctx, cancel := context.WithTimeout(ctx, p.options.Timeout)
	defer cancel()
	keys, err := fetchKeys(ctx, p.options.Client, p.options.URL)
	if err != nil {
		err = fmt.Errorf("fetch the keys from %s: %w", p.host, err)
		p.options.OnError(err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil || errors.Is(err, errUnusableKey) {
		p.keys, p.expires = keys, started.Add(maxKeyAge)
	}
	p.lastErr, p.holdUntil = err, p.options.Now().Add(p.options.RefreshInterval)
	close(p.fetching)
	p.fetching = nil
}

// liftHold is called when a refresh made a request verify. No forger can bring that
// about, so the fetch should not count against a rotation that follows at once.
func (p *PublishedKeys) liftHold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lastErr == nil {
		p.holdUntil = time.Time{}
	}
}
