package receiver

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/hookfleet/hookfleet/signing"
)

const maxEnvelopeDepth = 64

// Webhook is a verified request. A signature covers every field.
type Webhook struct {
	ID        string    // the same in every retry and replay
	Timestamp time.Time // from the timestamp header; the event's own time is in the envelope
	Body      []byte    // as it arrived; it need not be JSON

	envelope *Envelope // set if verifying had to decode the body
}

// Envelope decodes the body. Its error matches [ErrMalformed], and the handler
// answers 400 when a [ProcessFunc] returns it.
func (w Webhook) Envelope() (Envelope, error) {
	if w.envelope != nil {
		return *w.envelope, nil
	}
	return parseEnvelope(signing.Standard, w.Body)
}

// Envelope is a webhook's body, in either format. What is absent is left empty.
type Envelope struct {
	Type      string          // never empty
	Timestamp string          // the event's time as the sender wrote it; Hookfleet writes RFC 3339
	Data      json.RawMessage // an object, byte for byte; {} if there was none
	JobID     string
	Audience  string // standard only
	TenantID  string // nextpdf only

	deliveryID string // nextpdf only
}

func parseEnvelope(format signing.Format, body []byte) (Envelope, error) {
	if deeperThan(maxEnvelopeDepth, body) {
		return Envelope{}, malformed("the body is more than %d levels deep", maxEnvelopeDepth)
	}
	// Decoding into a struct would also take "Audience" for "audience".
	var fields envelopeFields
	if err := json.Unmarshal(body, &fields.raw); err != nil || fields.raw == nil {
		return Envelope{}, malformed("the body is not a JSON object")
	}

	envelope := Envelope{Timestamp: fields.text("timestamp"), Data: fields.data(format)}
	// Other senders may use these names for other types, which is no fault.
	envelope.JobID, _ = decodeString(fields.raw["job_id"])
	if format == signing.NextPDF {
		envelope.TenantID, _ = decodeString(fields.raw["tenant_id"])
		envelope.Type = fields.requiredText("event_type")
		envelope.deliveryID = fields.requiredText("delivery_id")
		fields.fail(checkID(envelope.deliveryID))
	} else {
		envelope.Type = fields.requiredText("type")
		envelope.Audience = fields.text("audience")
	}
	if fields.err != nil {
		return Envelope{}, fields.err
	}
	return envelope, nil
}

// envelopeFields reads a body's members and remembers the first fault.
type envelopeFields struct {
	raw map[string]json.RawMessage
	err error
}

func (f *envelopeFields) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *envelopeFields) text(name string) string {
	raw, present := f.raw[name]
	text, ok := decodeString(raw)
	if present && !ok {
		f.fail(malformed("the body's %q is not a string", name))
	}
	return text
}

func (f *envelopeFields) requiredText(name string) string {
	text := f.text(name)
	if text == "" {
		f.fail(malformed("the body's %q is missing or empty", name))
	}
	return text
}

func (f *envelopeFields) data(format signing.Format) json.RawMessage {
	raw, present := f.raw["data"]
	// PHP has one type for lists and maps, and writes an empty one as a list.
	if !present || (format == signing.NextPDF && isEmptyArray(raw)) {
		return json.RawMessage("{}")
	}
	if raw[0] != '{' {
		f.fail(malformed(`the body's "data" is not an object`))
	}
	return raw
}

func decodeString(raw json.RawMessage) (text string, ok bool) {
	if len(raw) == 0 || raw[0] != '"' {
		return "", false
	}
	err := json.Unmarshal(raw, &text)
	return text, err == nil
}

func isEmptyArray(raw json.RawMessage) bool {
	return raw[0] == '[' && len(bytes.TrimSpace(raw[1:])) == len("]")
}

// deeperThan reports whether the JSON text nests more than limit levels.
func deeperThan(limit int, text []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > limit {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}
