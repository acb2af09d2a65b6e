package receiver

import "testing"

func FuzzKeysDocument(f *testing.F) {
	for _, text := range []string{
		"", "null", `{"keys":[]}`, `{"keys":[null,{"key":1}]}`,
		`{"keys":[{"key":"whpk_11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo="},{"key":"whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}]}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		keys, _ := parseKeysDocument(text)
		for _, key := range keys {
			if _, isEd25519 := key.Public(); !isEd25519 || key.CanSign() {
				t.Errorf("%q gave a key that is not public", text)
			}
		}
	})
}
