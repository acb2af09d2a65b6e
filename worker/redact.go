package worker

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/hookfleet/hookfleet/internal/registry"
)

// minTokenBytes spares words such as "hooks" and "Bearer", which hide nothing
// and would blank out much of an honest response.
const minTokenBytes = 8

// newRedactor removes a registration's secrets from what its endpoint says.
// Servers echo them freely ("Cannot POST /hooks/TOKEN"), and responses are
// stored unencrypted.
func newRedactor(target *url.URL, secrets registry.Secrets) *strings.Replacer {
	password, _ := target.User.Password()
	whole := []string{password}
	parts := []string{target.EscapedPath(), target.Path, target.RawQuery, target.User.Username()}
	if query, err := url.QueryUnescape(target.RawQuery); err == nil {
		parts = append(parts, query)
	}
	if target.User != nil {
		whole = append(whole, base64.StdEncoding.EncodeToString([]byte(target.User.Username()+":"+password)))
	}
	for _, value := range secrets.Headers {
		parts = append(parts, value)
	}
	for _, key := range secrets.Keys {
		whole = append(whole, key.Secret)
		parts = append(parts, strings.TrimPrefix(strings.TrimPrefix(key.Secret, "whsec_"), "whsk_"))
	}

	for _, part := range parts {
		tokens := strings.FieldsFunc(part, func(r rune) bool { return strings.ContainsRune("/&=;,: ", r) })
		for _, token := range append(tokens, part) {
			if len(token) >= minTokenBytes {
				whole = append(whole, token)
			}
		}
	}
	// At one position the replacer prefers what comes first.
	slices.SortFunc(whole, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range whole {
		if secret != "" {
			pairs = append(pairs, secret, "REDACTED")
		}
	}
	return strings.NewReplacer(pairs...)
}

// quote makes an endpoint's words safe to store: no secrets, and valid UTF-8.
func (e *endpoint) quote(text string) string {
	const maxBytes = 1024
	if text == "" {
		return ""
	}
	text = e.redactor().Replace(text)
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "\uFFFD")
}
