// Package terminal writes for people. Whatever goes through it is inert: text
// from an event or from somebody's server cannot move the cursor, change colours
// or reorder a line.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape spells out control codes, line breaks included, as JSON would.
func Escape(text string) string { return escape(text, "") }

// EscapeLines is [Escape] for text that has lines of its own.
func EscapeLines(text string) string { return escape(text, "\n") }

func escape(text, spared string) string {
	unsafe := func(r rune) bool {
		if r < utf8.RuneSelf {
			return unicode.IsControl(r) && !strings.ContainsRune(spared, r)
		}
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case !unsafe(r):
			out.WriteRune(r) // a stray byte, perhaps an 8-bit control, has become U+FFFD
		case r == '\n':
			out.WriteString(`\n`)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// JSON writes a value on one line. Compact JSON can have control codes only in
// its strings, where escaping them changes no value.
func JSON[T any](w io.Writer, value T) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, EscapeLines(line.String()))
	return err
}
