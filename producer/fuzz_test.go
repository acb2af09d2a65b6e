package producer

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
)

func FuzzDepth(f *testing.F) {
	for _, seed := range []string{`{}`, `[[[]],{}]`, `{"a":"[[[\"{{","b":[1]}`, `["\\",[["]]"]]]`, `[[`, `"\`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if deeperThan(data, maxDataDepth); !json.Valid(data) {
			return
		}
		decoder, depth, deepest := json.NewDecoder(bytes.NewReader(data)), 0, 0
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('{'), json.Delim('['):
				depth++
			case json.Delim('}'), json.Delim(']'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if deeperThan(data, deepest) || !deeperThan(data, deepest-1) {
			t.Errorf("%s is %d deep", data, deepest)
		}
	})
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "?", cursorAt("acme:r1"), cursorAt("acme:%"), cursorAt("other:r1"), cursorAt("1798859045000000 id"), cursorAt("-1")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		_, lane, laneErr := Paging{Cursor: cursor}.parseLane("acme")
		_, at, _, timeErr := Paging{Cursor: cursor}.parseTime()
		if tenant, _ := lane.IDs(); lane != "" && tenant != "acme" || at < 0 || lane != "" && at != 0 {
			t.Errorf("%q gave %q and %d", cursor, lane, at)
		}
		for _, err := range []error{laneErr, timeErr} {
			if err != nil && !errors.Is(err, ErrInvalid) {
				t.Errorf("%q: %v", cursor, err)
			}
		}
	})
}
