package signing_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/hookfleet/hookfleet/signing"
)

func mustKey(t testing.TB, format signing.Format, text string) signing.Key {
	t.Helper()
	key, err := signing.ParseKey(format, text)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func filler(size int) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("k"), size))
}

func TestParseFormat(t *testing.T) {
	for text, want := range map[string]signing.Format{
		"": signing.Standard, "Standard": signing.Standard, "NextPDF\r\n": signing.NextPDF, "svix": "",
	} {
		if got, err := signing.ParseFormat(text); got != want || (err != nil) != (want == "") {
			t.Errorf("ParseFormat(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestSpellingsOfOneSecret(t *testing.T) {
	want := "whsec_" + filler(64)
	for _, text := range []string{
		want, strings.TrimRight(want, "="), filler(64), want + "\n", "\ufeff" + want + "\r\n\r\n", " \t" + want,
		"WHSEC_" + filler(64), want[:76] + "\r\n" + want[76:],
	} {
		if got := mustKey(t, signing.Standard, text).Reveal(); got != want {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

func TestNextPDFSecretIsTakenAsItIs(t *testing.T) {
	for _, text := range []string{"x", " spaces \n", vectorSecret} {
		if got := mustKey(t, signing.NextPDF, text).Reveal(); got != text {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

func TestRefusedKeys(t *testing.T) {
	for _, c := range []struct {
		format     signing.Format
		text, want string
	}{
		{signing.Standard, "", "empty"},
		{signing.Standard, "whsec_", "only a prefix"},
		{signing.Standard, "v1," + vectorSecret, "as a signature does"},
		{signing.Standard, "whsec_hunter2!hunter2!", "base64"},
		{signing.Standard, "whsec_" + filler(23), "23 bytes"},
		{signing.Standard, "whsec_" + filler(65), "65 bytes"},
		{signing.Standard, "whpk_" + filler(31), "31 bytes"},
		{signing.Standard, "whsk_" + filler(33), "33 bytes"},
		{signing.Standard, "whsk_" + filler(64), "second half"},
		{signing.NextPDF, "", "empty"},
		{signing.NextPDF, " \n", "empty"},
		{signing.NextPDF, "whsec_\n", "only a prefix"},
		{signing.NextPDF, "v1," + filler(32), "as a signature does"},
		{signing.NextPDF, vectorSeed, "no Ed25519"},
		{signing.NextPDF, "whpk_" + filler(32), "no Ed25519"},
		{signing.NextPDF, filler(5000), "limit of 4096"},
		{"other", vectorSecret, "unknown format"},
	} {
		_, err := signing.ParseKey(c.format, c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.40q: got %v, want %q", c.format, c.text, err, c.want)
		} else if len(c.text) > 16 && strings.Contains(err.Error(), c.text[8:16]) {
			t.Errorf("the error quotes the secret: %v", err)
		}
	}
}

func TestPublicHalf(t *testing.T) {
	seed, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(vectorSeed, "whsk_"))
	long := "whsk_" + base64.StdEncoding.EncodeToString(ed25519.NewKeyFromSeed(seed))
	for _, text := range []string{vectorSeed, long, vectorPublic} {
		public, ok := mustKey(t, signing.Standard, text).Public()
		if !ok || public.Reveal() != vectorPublic || public.CanSign() {
			t.Errorf("the public half of %s is %s", text, public.Reveal())
		}
	}
	for _, key := range []signing.Key{{}, signing.NewSecret(signing.Standard), signing.NewSecret(signing.NextPDF)} {
		if _, ok := key.Public(); ok {
			t.Errorf("%q has a public half", key.Reveal())
		}
	}
}

func TestKeyHidesItself(t *testing.T) {
	key := mustKey(t, signing.NextPDF, "kkkkkkkkkkkkkkkk")
	holder := struct {
		Exported   signing.Key
		unexported signing.Key
	}{key, key}

	var out bytes.Buffer
	for verb := range strings.FieldsSeq("%v %+v %#v %s %q %x %X %d %c %t %p") {
		fmt.Fprintf(&out, strings.Repeat(verb, 4), key, &key, holder, &holder)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "key", key, "holder", holder)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", key, "holder", holder)
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	for _, leak := range []string{"kkk", "107 107", "6b6b6b6b", "6B6B6B6B", "0x6b, 0x6b", "a2tra2tr", "k k k"} {
		if strings.Contains(out.String(), leak) {
			t.Errorf("%q is in %s", leak, &out)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	for _, text := range []string{"", "whsec_", "v1,", "_", vectorSecret, vectorSeed, vectorPublic, "whsk_" + filler(64)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []signing.Format{signing.Standard, signing.NextPDF} {
			key, err := signing.ParseKey(format, text)
			if err != nil {
				continue
			}
			if again := mustKey(t, format, key.Reveal()); again.Reveal() != key.Reveal() || !key.Fits(format) {
				t.Errorf("%q does not survive being revealed and parsed", text)
			}
		}
	})
}
