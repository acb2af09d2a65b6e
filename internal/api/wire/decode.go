package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

const jsonSpace = " \t\r\n"

// Decode reads one JSON object, after any byte-order mark, and refuses a field
// that T does not have. Its error is a [Problem] that quotes no text value.
func Decode[T any](text []byte) (T, error) {
	var value T
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if !utf8.Valid(text) {
		return value, malformed("the JSON is not valid UTF-8: convert it to that encoding")
	}
	if !bytes.HasPrefix(bytes.TrimLeft(text, jsonSpace), []byte("{")) {
		return value, malformed("expected a JSON object, in braces")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, explain(err)
	}
	if end := decoder.InputOffset(); len(bytes.TrimLeft(text[end:], jsonSpace)) > 0 {
		return value, malformed("expected one JSON object, but more follows it after byte %d", end)
	}
	return value, nil
}

func malformed(format string, args ...any) *Problem {
	return Problemf(http.StatusBadRequest, format, args...)
}

// explain puts a decoder's error in the terms of JSON, not of Go.
func explain(err error) *Problem {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return malformed("not valid JSON, at byte %d: %s", syntax.Offset, syntax)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed("not valid JSON: it ends before its closing brace")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		return Invalidf("%s has a value of the wrong kind: expected %s", field, kindName(mismatch.Type))
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok || strings.HasPrefix(err.Error(), "Time.UnmarshalJSON") {
		return Invalidf(`a time must be RFC 3339 text with an offset, such as "2027-01-02T03:04:05Z"`)
	}
	return Invalidf("%.200s", strings.ReplaceAll(err.Error(), "json: ", ""))
}

func kindName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "an array"
	case reflect.Map:
		return "an object"
	default:
		return "a string"
	}
}
