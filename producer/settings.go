package producer

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hookfleet/hookfleet/egress"
	"github.com/hookfleet/hookfleet/internal/registry"
	"github.com/hookfleet/hookfleet/signing"
	"github.com/hookfleet/hookfleet/tasks"
)

const (
	maxPatterns         = 1000
	maxDescriptionBytes = 1024
	maxHeaders          = 32
	maxHeaderBytes      = 8 << 10
	maxMaxInFlight      = 10_000
)

// reservedHeaders describe the body or the connection, or sign the request.
var reservedHeaders = []string{
	"Host", "Content-Length", "Content-Type", "Content-Encoding", "Transfer-Encoding", "Connection",
	"Keep-Alive", "Upgrade", "TE", "Trailer", "Expect", "Proxy-Authorization", "Proxy-Connection",
	signing.HeaderID, signing.HeaderTimestamp, signing.HeaderSignature,
	signing.HeaderNextPDFSignature, signing.HeaderNextPDFTimestamp, signing.HeaderNextPDFDeliveryID, signing.HeaderNextPDFEvent,
}

// apply checks each setting that is given and writes it to the record. It
// reports every problem, and the record is of no use after one.
func (c Changes) apply(r *registry.Record, policy egress.Policy) error {
	var problems []error
	if c.URL != nil {
		problems = append(problems, setURL(r, strings.TrimSpace(*c.URL), policy))
	}
	if c.Events != nil {
		r.Events = slices.Clone(*c.Events)
		problems = append(problems, checkPatterns(r.Events))
	}
	if c.Description != nil {
		r.Description = *c.Description
		problems = append(problems, checkText("description", r.Description, maxDescriptionBytes))
	}
	if c.Audience != nil {
		r.Audience = *c.Audience
		problems = append(problems, checkAudience(r.Audience, r.Format))
	}
	if c.Headers != nil {
		problems = append(problems, setHeaders(r, *c.Headers))
	}
	if c.Retry != nil {
		if r.Retry = *c.Retry; r.Retry != (tasks.RetryPolicy{}) {
			problems = append(problems, invalid(r.Retry.Validate()))
		}
	}
	if c.RateLimit != nil {
		r.RateLimit = *c.RateLimit
		problems = append(problems, invalid(r.RateLimit.Validate()))
	}
	if c.MaxInFlight != nil {
		if r.MaxInFlight = *c.MaxInFlight; r.MaxInFlight < 0 || r.MaxInFlight > maxMaxInFlight {
			problems = append(problems, errorf(ErrInvalid, "max_in_flight is %d: it must be from 1 to %d, or 0 for the default", r.MaxInFlight, maxMaxInFlight))
		}
	}
	return errors.Join(problems...)
}

func setURL(r *registry.Record, raw string, policy egress.Policy) error {
	if err := checkText("URL", raw, egress.MaxURLBytes); err != nil {
		return err
	}
	parsed, err := policy.CheckURL(raw)
	if err != nil {
		return invalid(err)
	}
	if password, _ := parsed.User.Password(); password == redacted || parsed.User.Username() == redacted {
		return errorf(ErrInvalid, "the URL has the placeholder %s for its user name or password: give the real one", redacted)
	}
	r.Secrets.URL, r.Host = raw, parsed.Host
	return nil
}

func checkPatterns(patterns []string) error {
	if len(patterns) > maxPatterns {
		return errorf(ErrLimit, "events has %d entries: the limit is %d; a prefix such as invoice.* covers many", len(patterns), maxPatterns)
	}
	for _, pattern := range patterns {
		if err := checkPattern(pattern); err != nil {
			return err
		}
	}
	return nil
}

func checkAudience(audience string, format signing.Format) error {
	if audience != "" && format == signing.NextPDF {
		return errorf(ErrInvalid, "a nextpdf registration takes no audience: its body has no place for one")
	}
	return checkText("audience", audience, maxNameBytes)
}

// setHeaders never quotes a value, nor a bad name, which is often a whole line.
func setHeaders(r *registry.Record, given map[string]string) error {
	size := 0
	for name, value := range given {
		size += len(name) + len(value)
	}
	if len(given) > maxHeaders || size > maxHeaderBytes {
		return errorf(ErrLimit, "%d custom headers of %d bytes: the limit is %d headers and %d bytes", len(given), size, maxHeaders, maxHeaderBytes)
	}
	headers := make(map[string]string, len(given))
	for _, spelled := range slices.Sorted(maps.Keys(given)) {
		name, value := http.CanonicalHeaderKey(spelled), given[spelled]
		_, twice := headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return errorf(ErrInvalid, "a custom header's name is empty, or has a character such as a space, colon or line break")
		case slices.ContainsFunc(reservedHeaders, func(reserved string) bool { return strings.EqualFold(reserved, name) }):
			return errorf(ErrInvalid, "header %s is set by Hookfleet, and cannot be replaced", name)
		case twice:
			return errorf(ErrInvalid, "header %s is given twice", name)
		case !httpguts.ValidHeaderFieldValue(value):
			return errorf(ErrInvalid, "header %s has a line break or another control character in its value", name)
		case strings.TrimSpace(value) == redacted:
			return errorf(ErrInvalid, "header %s has the placeholder %s as its value: give the real one", name, redacted)
		}
		if err := checkText("header "+name, value, maxHeaderBytes); err != nil {
			return err
		}
		headers[name] = strings.TrimSpace(value)
	}
	r.Secrets.Headers = headers
	return nil
}
