package tasks

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
)

// Bodies are assembled by hand because encoding/json would reformat the
// event's data, which has to arrive byte for byte. Stored deliveries are read
// the same way, in the order in which they are written.

// appendString appends key as it is, then value as a JSON string with
// / < > & unescaped.
func appendString(b []byte, key, value string) []byte {
	b = append(b, key...)
	if !strings.ContainsFunc(value, needsEncoder) {
		b = append(b, '"')
		b = append(b, value...)
		return append(b, '"')
	}
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	return append(b, bytes.TrimSpace(quoted.Bytes())...)
}

func needsEncoder(r rune) bool {
	return r < ' ' || r > '~' || r == '"' || r == '\\'
}

func appendTime(b []byte, key string, t time.Time, layout string) []byte {
	b = append(b, key...)
	b = append(b, '"')
	b = t.UTC().AppendFormat(b, layout)
	return append(b, '"')
}

// A fieldReader undoes a run of appendString and appendTime. A field that is
// not next is absent, and reads as its zero value.
type fieldReader struct {
	text    string
	damaged bool
}

func (r *fieldReader) has(key string) (found bool) {
	r.text, found = strings.CutPrefix(r.text, key)
	return found
}

func (r *fieldReader) string(key string) string {
	if !r.has(key) {
		return ""
	}
	if rest, quoted := strings.CutPrefix(r.text, `"`); quoted {
		if end := strings.IndexFunc(rest, needsEncoder); end >= 0 && rest[end] == '"' {
			r.text = rest[end+1:]
			return rest[:end]
		}
	}
	var value string
	decoder := json.NewDecoder(strings.NewReader(r.text))
	r.damaged = decoder.Decode(&value) != nil || r.damaged
	r.text = r.text[decoder.InputOffset():]
	return value
}

func (r *fieldReader) time(key string) (t time.Time) {
	if text := r.string(key); text != "" {
		r.damaged = t.UnmarshalText([]byte(text)) != nil || r.damaged
	}
	return t
}
