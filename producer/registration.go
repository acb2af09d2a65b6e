package producer

import (
	"cmp"
	"log/slog"
	"net/url"
	"time"

	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/internal/registry"
	"github.com/hookfleet/hookfleet/signing"
	"github.com/hookfleet/hookfleet/tasks"
)

// redacted stands for a custom header's value, or a URL's credential.
const redacted = "REDACTED"

// Endpoint is what [Tenant.Register] takes. Only URL is required.
type Endpoint struct {
	URL string `json:"url"`
	// Events are types ("invoice.paid") or prefixes ("invoice.*"). None means all.
	Events []string `json:"events,omitempty"`
	// ID and Secret are generated unless given, as when moving from another system.
	ID     string `json:"id,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Ed25519 makes the generated secret a key pair, whose public half receivers
	// verify with.
	Ed25519 bool `json:"ed25519,omitempty"`
	// TenantID, if set, must be the tenant that the call is scoped to.
	TenantID    string `json:"tenant_id,omitempty"`
	Description string `json:"description,omitempty"`
	// Format is [signing.Standard] unless set. It cannot be changed later.
	Format signing.Format `json:"format,omitempty"`
	// Audience is put in each signed body, so that it is of no use elsewhere.
	Audience string `json:"audience,omitempty"`
	// Headers are added to each request. Their values are never shown again.
	Headers map[string]string `json:"headers,omitempty"`
	// Retry replaces the workers' policy, if set.
	Retry tasks.RetryPolicy `json:"retry,omitzero"`
	// RateLimit and MaxInFlight hold across all workers, if set.
	RateLimit   tasks.Rate `json:"rate_limit,omitzero"`
	MaxInFlight int        `json:"max_in_flight,omitempty"`
}

// Changes is what [Tenant.Update] takes. A nil field stays as it is, and a
// pointer to a zero value clears it. The fields are those of [Endpoint].
type Changes struct {
	URL         *string            `json:"url,omitempty"`
	Events      *[]string          `json:"events,omitempty"`
	Description *string            `json:"description,omitempty"`
	Audience    *string            `json:"audience,omitempty"`
	Headers     *map[string]string `json:"headers,omitempty"`
	Retry       *tasks.RetryPolicy `json:"retry,omitempty"`
	RateLimit   *tasks.Rate        `json:"rate_limit,omitempty"`
	MaxInFlight *int               `json:"max_in_flight,omitempty"`
	// Active disables the registration, or enables it again.
	Active *bool `json:"active,omitempty"`
}

// Registration is a tenant's endpoint as it is stored.
type Registration struct {
	ID       string `json:"id"`
	TenantID string `json:"tenant_id"`
	// URL has its password replaced, or its user name if that stands alone.
	URL    string   `json:"url"`
	Events []string `json:"events"`
	// Secret is set only by [Tenant.Register] and [Tenant.Rotate].
	Secret      string         `json:"secret,omitempty"`
	Active      bool           `json:"active"`
	Description string         `json:"description"`
	Format      signing.Format `json:"format"`
	Audience    string         `json:"audience,omitempty"`
	// Headers has the custom headers' names, with their values replaced.
	Headers     map[string]string `json:"headers,omitempty"`
	Retry       tasks.RetryPolicy `json:"retry,omitzero"`
	RateLimit   tasks.Rate        `json:"rate_limit,omitzero"`
	MaxInFlight int               `json:"max_in_flight,omitempty"`
	// DisabledReason and DisabledAt are set while it is not active.
	DisabledReason string    `json:"disabled_reason,omitempty"`
	DisabledAt     time.Time `json:"disabled_at,omitzero"`
	CreatedAt      time.Time `json:"created_at"`
	UpdatedAt      time.Time `json:"updated_at"`
}

// LogValue keeps the secret and the URL, whose path is often a token, out of logs.
func (r Registration) LogValue() slog.Value { return logged(r.TenantID, r.ID, r.URL) }

// LogValue keeps the secret, the headers and the URL out of logs.
func (e Endpoint) LogValue() slog.Value { return logged(e.TenantID, e.ID, e.URL) }

// LogValue keeps the headers and the URL out of logs.
func (c Changes) LogValue() slog.Value { return logged("", "", *cmp.Or(c.URL, new(""))) }

func logged(tenant, id, rawURL string) slog.Value {
	var host string
	if parsed, err := url.Parse(rawURL); err == nil {
		host = parsed.Host
	}
	return slog.GroupValue(slog.String("tenant_id", tenant), slog.String("id", id), slog.String("host", host))
}

// An entry is a registration that has been read and decrypted.
type entry struct {
	stored queue.Registration
	registry.Record
}

func (e entry) public() Registration {
	tenant, id := e.stored.Lane.IDs()
	reg := Registration{
		ID: id, TenantID: tenant, URL: withoutCredential(e.Secrets.URL), Events: append([]string{}, e.Events...),
		Active: e.stored.Disabled == "", DisabledReason: e.stored.Disabled, DisabledAt: e.stored.DisabledAt,
		Description: e.Description, Format: e.Format, Audience: e.Audience,
		Retry: e.Retry, RateLimit: e.RateLimit, MaxInFlight: e.MaxInFlight,
		CreatedAt: e.CreatedAt, UpdatedAt: e.UpdatedAt,
	}
	if len(e.Secrets.Headers) > 0 {
		reg.Headers = make(map[string]string, len(e.Secrets.Headers))
		for name := range e.Secrets.Headers {
			reg.Headers[name] = redacted
		}
	}
	return reg
}

// withoutCredential replaces a URL's password, or a user name that has none: that
// is how an API key is given.
func withoutCredential(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.User == nil {
		return rawURL
	}
	if password, _ := parsed.User.Password(); password != "" {
		parsed.User = url.UserPassword(parsed.User.Username(), redacted)
	} else {
		parsed.User = url.User(redacted)
	}
	return parsed.String()
}

func (e entry) withSecret() Registration {
	reg := e.public()
	reg.Secret = e.Secrets.Keys[0].Secret
	return reg
}
