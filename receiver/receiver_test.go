package receiver_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

const accepted receiver.Reason = ""

// reasonOf also checks that an error is of exactly one kind.
func reasonOf(t *testing.T, err error) receiver.Reason {
	t.Helper()
	if err == nil {
		return accepted
	}
	fault, ok := errors.AsType[*receiver.Error](err)
	if !ok {
		t.Fatalf("%v is not an *Error", err)
	}
	expect(t, "is malformed", errors.Is(err, receiver.ErrMalformed), fault.Reason == "malformed")
	expect(t, "is rejected", errors.Is(err, receiver.ErrRejected), fault.Reason != "malformed")
	return fault.Reason
}

type countingKeys struct {
	cached, fresh []signing.Key
	refreshes     int
}

func (k *countingKeys) Keys() []signing.Key { return k.cached }

func (k *countingKeys) Refresh(context.Context) ([]signing.Key, error) {
	k.refreshes++
	return k.fresh, nil
}

func TestVerifyOutcomesAndRefreshes(t *testing.T) {
	t.Parallel()
	known, rotated, unknown := newSecret(), newSecret(), newSecret()
	private, public := newKeyPair()
	const ours, theirs = `{"type":"a","audience":"us"}`, `{"type":"a","audience":"Us"}`
	for _, c := range []struct {
		name, audience, body string
		age                  int64
		key                  signing.Key
		want                 receiver.Reason
		refreshes            int
	}{
		{"secret", "", event, 0, known, accepted, 0},
		{"Ed25519", "", event, 0, private, accepted, 0},
		{"empty body", "", "", 0, known, accepted, 0},
		{"not JSON", "", "\x1f\x8b\x00\xff", 0, known, accepted, 0},
		{"oldest", "", event, 300, known, accepted, 0},
		{"newest", "", event, -300, known, accepted, 0},
		{"too old", "", event, 301, unknown, "timestamp_outside_tolerance", 0},
		{"too new", "", event, -301, unknown, "timestamp_outside_tolerance", 0},
		{"year 33658", "", event, epoch - 999999999999, known, "timestamp_outside_tolerance", 0},
		{"rotated key", "", event, 0, rotated, accepted, 1},
		{"unknown key", "", event, 0, unknown, "no_valid_signature", 1},
		{"our audience", "us", ours, 0, known, accepted, 0},
		{"no audience asked", "", theirs, 0, known, accepted, 0},
		{"their audience", "us", theirs, 0, known, "audience_mismatch", 0},
		{"no audience sent", "us", event, 0, known, "audience_mismatch", 0},
		{"audience in capitals", "us", `{"type":"a","audience":"them","Audience":"us"}`, 0, known, "audience_mismatch", 0},
		{"audience, not JSON", "us", "text", 0, known, "malformed", 0},
		{"signature comes before audience", "us", "text", 0, unknown, "no_valid_signature", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			keys := &countingKeys{cached: []signing.Key{public, known}, fresh: []signing.Key{known, rotated}}
			r := newReceiver(receiver.Options{Keys: keys, Audience: c.audience})
			webhook, err := r.Verify(t.Context(), signed("id", epoch-c.age, c.body, c.key), []byte(c.body))
			expect(t, "reason", reasonOf(t, err), c.want)
			expect(t, "refreshes", keys.refreshes, c.refreshes)
			if err == nil && (webhook.ID != "id" || webhook.Timestamp.Unix() != epoch-c.age || string(webhook.Body) != c.body) {
				t.Errorf("got %+v", webhook)
			}
		})
	}
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	key := newSecret()
	id := strings.Repeat("i", 255)
	good := signed(id, epoch, event, key).Get(signing.HeaderSignature)
	for _, c := range []struct {
		header string
		values []string
		want   receiver.Reason
	}{
		{signing.HeaderID, []string{"", id + "i", "a.b", "a b", "a\tb", "é", "\x7f"}, "malformed"},
		{signing.HeaderID, []string{"another"}, "no_valid_signature"},
		{signing.HeaderTimestamp, []string{"", "01798859045", "+1798859045", "-1", "1798859045.0", " 1", "1e9", "1798859045000", "00"}, "malformed"},
		{signing.HeaderTimestamp, []string{"0"}, "timestamp_outside_tolerance"},
		{signing.HeaderSignature, []string{strings.Repeat("x ", 8) + good}, "malformed"},
		{signing.HeaderSignature, []string{strings.Repeat("x ", 7) + good, "v2,a v1,!  v1a,AAAA " + good}, accepted},
		{signing.HeaderSignature, []string{"", "v1,", good[:len(good)-4], good[3:], "v1a" + good[2:]}, "no_valid_signature"},
	} {
		for _, value := range c.values {
			keys := &countingKeys{cached: []signing.Key{key}}
			r := newReceiver(receiver.Options{Keys: keys})
			header := signed(id, epoch, event, key)
			header.Set(c.header, value)
			_, err := r.Verify(t.Context(), header, []byte(event))
			expect(t, c.header+": "+value, reasonOf(t, err), c.want)
			expect(t, "refreshed for "+value, keys.refreshes == 1, c.want == "no_valid_signature")

			header.Del(c.header)
			_, err = r.Verify(t.Context(), header, []byte(event))
			expect(t, "without "+c.header, reasonOf(t, err), "malformed")
		}
	}
}

func TestVerifierWorksAlone(t *testing.T) {
	t.Parallel()
	key, nextPDF := newSecret(), signing.NewSecret(signing.NextPDF)
	verifier := must(receiver.NewVerifier("", newSecret(), key))
	stored := http.Header{
		"webhook-id": {"id"}, "WEBHOOK-TIMESTAMP": {"1"},
		"webhook-signature": {"v2,other", must(signing.Sign("id", 1, []byte(event), key))},
	}
	expect(t, "stored request", verifier.VerifySignature(stored, []byte(event)), nil)
	expect(t, "altered", reasonOf(t, verifier.VerifySignature(stored, []byte(event+" "))), "no_valid_signature")
	expect(t, "no headers", reasonOf(t, verifier.VerifySignature(nil, nil)), "malformed")
	expect(t, "nextpdf", must(receiver.NewVerifier(signing.NextPDF, nextPDF)).VerifySignature(signedNextPDF("", nextPDF), nil), nil)
	if _, err := receiver.NewVerifier(signing.Standard, nextPDF); err == nil {
		t.Error("took a key of the other format")
	}
}

func TestToleranceMessage(t *testing.T) {
	t.Parallel()
	key := newSecret()
	r := newReceiver(receiver.Options{Keys: receiver.FixedKeys(key), Tolerance: time.Minute})
	_, err := r.Verify(t.Context(), signed("id", epoch+61, "", key), nil)
	expectError(t, err, "61 s in the future and the tolerance is 60 s")
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	keys := receiver.FixedKeys(newSecret())
	published := must(receiver.NewPublishedKeys(receiver.PublishedKeysOptions{URL: "https://sender.invalid/keys"}))
	for want, options := range map[string]receiver.Options{
		"Options.Keys":         {},
		"at least one":         {Keys: receiver.FixedKeys()},
		"not a standard key":   {Keys: receiver.FixedKeys(signing.Key{})},
		"not a nextpdf key":    {Keys: keys, Format: signing.NextPDF},
		"no public keys":       {Keys: published, Format: signing.NextPDF},
		"Options.Audience":     {Keys: keys, Format: signing.NextPDF, Audience: "us"},
		"Options.Format":       {Keys: keys, Format: "other"},
		"Options.Tolerance":    {Keys: keys, Tolerance: 300},
		"Options.MaxBodyBytes": {MaxBodyBytes: -1},
	} {
		_, err := receiver.New(options)
		expectError(t, err, want)
	}
}

func FuzzHeaders(f *testing.F) {
	key := must(signing.ParseKey(signing.Standard, exampleSecret))
	good := signed("id", epoch, event, key).Get(signing.HeaderSignature)
	f.Add("id", "1798859045", good)
	f.Add("id", "01798859045", "v1, "+good)
	f.Add("a.b", "999999999999", strings.Repeat("v1,a ", 9))
	r := newReceiver(receiver.Options{Keys: receiver.FixedKeys(key)})
	f.Fuzz(func(t *testing.T, id, timestamp, signature string) {
		header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {signature}}
		_, err := r.Verify(t.Context(), header, []byte(event))
		if reasonOf(t, err) == accepted && (id != "id" || timestamp != "1798859045") {
			t.Errorf("accepted %q", header)
		}
	})
}
