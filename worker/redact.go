package worker

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/hookfleet/hookfleet/internal/registry"
)

const (
	maxQuoteBytes = 1024
	// telltaleBytes of a secret are hidden wherever they stand. A shorter secret
	// is hidden only as a whole word, or it would blank out parts of honest ones.
	telltaleBytes = 8
	// minPieceBytes spares the likes of "v1" in a path, which hide nothing.
	minPieceBytes = 4
)

// A redactor is the unescaped texts that an endpoint must not be quoted saying.
// Servers echo them freely ("Cannot POST /hooks/TOKEN"), and responses are
// stored unencrypted.
type redactor []string

func newRedactor(target *url.URL, secrets registry.Secrets) redactor {
	user := target.User.Username()
	password, _ := target.User.Password()
	values := []string{strings.Trim(target.EscapedPath(), "/"), target.RawQuery, user, password}
	if target.User != nil {
		values = append(values, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	}
	for _, value := range secrets.Headers {
		values = append(values, value)
	}
	for _, key := range secrets.Keys {
		values = append(values, key.Secret, strings.TrimPrefix(strings.TrimPrefix(key.Secret, "whsec_"), "whsk_"))
	}

	var r redactor
	for _, value := range values {
		r = append(r, value, unescape(value).text)
		for piece := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(`/&=;,:" `, c) }) {
			if len(piece) >= minPieceBytes {
				r = append(r, piece, unescape(piece).text)
			}
		}
	}
	r = slices.DeleteFunc(r, func(secret string) bool { return strings.TrimSpace(secret) == "" })
	slices.Sort(r)
	return slices.Compact(r)
}

// quote makes the start of a response safe to store.
func (r redactor) quote(body string) string {
	hidden, cut := make([]bool, len(body)), len(body) >= maxQuoteBytes
	r.mark(hidden, verbatim(body), cut)
	if plain := unescape(withoutBrokenEscape(body)); plain.text != body {
		r.mark(hidden, plain, cut)
	}
	var safe strings.Builder
	for i := range len(body) {
		if !hidden[i] {
			safe.WriteByte(body[i])
		} else if i == 0 || !hidden[i-1] {
			safe.WriteString("REDACTED")
		}
	}
	return clip(safe.String())
}

// mark sets hidden for each byte of the body that is part of a secret in v.
func (r redactor) mark(hidden []bool, v view, cut bool) {
	for _, secret := range r {
		for at := 0; at < len(v.text); at++ {
			skip := strings.IndexByte(v.text[at:], secret[0])
			if skip < 0 {
				break
			}
			at += skip
			end := at + sharedPrefix(v.text[at:], secret)
			last := end == len(v.text)
			switch n := end - at; {
			case last && (cut || n >= minPieceBytes):
				// The rest may be what was cut off, and so may half an escape.
				hide(hidden[v.origin(at):])
			case n >= telltaleBytes, n == len(secret) && !inWord(v.text, at) && !inWord(v.text, end):
				hide(hidden[v.origin(at):v.origin(end)])
				at += max(n-telltaleBytes, 0)
			}
		}
	}
}

func hide(hidden []bool) {
	for i := range hidden {
		hidden[i] = true
	}
}

func sharedPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// inWord says whether an offset lies between two ASCII letters or digits.
func inWord(text string, at int) bool {
	alphanumeric := func(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
	return at > 0 && at < len(text) && alphanumeric(text[at-1]) && alphanumeric(text[at])
}

// clip returns valid UTF-8 of at most maxQuoteBytes.
func clip(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), maxQuoteBytes)], "")
}
