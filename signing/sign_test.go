package signing_test

import (
	"crypto/fips140"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookfleet/hookfleet/signing"
)

// The secret and message are the Standard Webhooks libraries' published example.
// The Ed25519 pair is that of RFC 8032's first test.
const (
	vectorSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	vectorSeed   = "whsk_nWGxne/9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A="
	vectorPublic = "whpk_11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo="
	vectorID     = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	vectorTime   = 1614265330
	vectorBody   = `{"test": 2432232314}`
	vectorV1     = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
	vectorV1a    = "v1a,fldxM4gAKugP6nnt1hdz3sgGfZ6d99nzrMFnZOELIxbzEHoVmAb2ADpkJK7zgPePmPsle0zV9jSeGlHFG2NVAw=="
)

func sign(format signing.Format, id string, timestamp int64, body string, key signing.Key) (string, error) {
	if format == signing.NextPDF {
		return signing.SignNextPDF(timestamp, []byte(body), key)
	}
	return signing.Sign(id, timestamp, []byte(body), key)
}

func verifies(format signing.Format, header, id string, timestamp int64, body string, key signing.Key) bool {
	signatures, err := signing.ParseSignatures(format, header)
	return err == nil && signatures.Verify(id, timestamp, []byte(body), key)
}

func TestVectors(t *testing.T) {
	for _, c := range []struct {
		format          signing.Format
		key, body, want string
		time            int64
	}{
		{signing.Standard, vectorSecret, vectorBody, vectorV1, vectorTime},
		{signing.Standard, vectorSeed, vectorBody, vectorV1a, vectorTime},
		{
			signing.NextPDF, "correct horse battery staple 2027",
			`{"delivery_id":"0123456789abcdef0123456789abcdef","job_id":"job-42","event_type":"completed",` +
				`"data":{"url":"https://files.example/a/b.pdf","pages":3},"timestamp":"2027-01-02T03:04:05.678+00:00","tenant_id":"acme"}`,
			"sha256=267ca60b198e4b0183681246f2bf0a5c143fef81b16d05b9761751b2d6cca70d", 1798859045,
		},
	} {
		key := mustKey(t, c.format, c.key)
		if got, err := sign(c.format, vectorID, c.time, c.body, key); got != c.want {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
		if !verifies(c.format, c.want, vectorID, c.time, c.body, key) {
			t.Errorf("%s does not verify", c.want)
		}
		if verifies(c.format, c.want, vectorID, c.time+1, c.body, key) || verifies(c.format, c.want, vectorID, c.time, c.body+" ", key) {
			t.Errorf("%s verifies an altered message", c.want)
		}
		for end := range len(c.want) {
			if verifies(c.format, c.want[:end], vectorID, c.time, c.body, key) {
				t.Errorf("%q verifies, cut short", c.want[:end])
			}
		}
	}
}

func TestSignWithSeveralKeys(t *testing.T) {
	got, err := signing.Sign(vectorID, vectorTime, []byte(vectorBody),
		mustKey(t, signing.Standard, vectorSeed), mustKey(t, signing.Standard, vectorSecret))
	if got != vectorV1a+" "+vectorV1 {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusesToSign(t *testing.T) {
	secret, nextPDF := signing.NewSecret(signing.Standard), signing.NewSecret(signing.NextPDF)
	errorOf := func(_ string, err error) error { return err }
	for name, err := range map[string]error{
		"no key":               errorOf(signing.Sign("id", 1, nil)),
		"nine keys":            errorOf(signing.Sign("id", 1, nil, slices.Repeat([]signing.Key{secret}, 9)...)),
		"zero key":             errorOf(signing.Sign("id", 1, nil, signing.Key{})),
		"public key":           errorOf(signing.Sign("id", 1, nil, mustKey(t, signing.Standard, vectorPublic))),
		"nextpdf key":          errorOf(signing.Sign("id", 1, nil, nextPDF)),
		"empty id":             errorOf(signing.Sign("", 1, nil, secret)),
		"dotted id":            errorOf(signing.Sign("a.1", 1, nil, secret)),
		"before 1970":          errorOf(signing.Sign("id", -1, nil, secret)),
		"nextpdf, before 1970": errorOf(signing.SignNextPDF(-1, nil, nextPDF)),
		"nextpdf, standard":    errorOf(signing.SignNextPDF(1, nil, secret)),
		"nextpdf, zero key":    errorOf(signing.SignNextPDF(1, nil, signing.Key{})),
	} {
		if err == nil {
			t.Errorf("%s: signed", name)
		}
	}
}

func TestKeysServeOnlyTheirOwnScheme(t *testing.T) {
	public := mustKey(t, signing.Standard, vectorPublic)
	asSecret := mustKey(t, signing.Standard, strings.TrimPrefix(vectorPublic, "whpk_"))
	forged, err := sign(signing.Standard, "id", 1, "{}", asSecret)
	if err != nil || verifies(signing.Standard, forged, "id", 1, "{}", public) {
		t.Errorf("a public key verified an HMAC (%v)", err)
	}
	if verifies(signing.Standard, vectorV1, vectorID, vectorTime, vectorBody, signing.Key{}) {
		t.Error("the zero key verified")
	}
}

func TestSharedKeysSignAndVerifyRandomMessages(t *testing.T) {
	private, err := signing.NewEd25519()
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for key, format := range map[signing.Key]signing.Format{
		private: signing.Standard, signing.NewSecret(signing.Standard): signing.Standard, signing.NewSecret(signing.NextPDF): signing.NextPDF,
	} {
		for seed := range uint64(8) {
			group.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				for range 10 {
					id, timestamp := strings.Repeat("i", 1+random.IntN(255)), random.Int64()
					body := strings.Repeat("b", 1+random.IntN(3000))
					header, err := sign(format, id, timestamp, body, key)
					if !verifies(format, header, id, timestamp, body, key) || verifies(format, header, id, timestamp, body[1:], key) {
						t.Errorf("seed %d: %q, %v", seed, header, err)
					}
				}
			})
		}
	}
	group.Wait()
}

func TestFIPSOnly(t *testing.T) {
	if !fips140.Enforced() {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^(TestFIPSOnly|TestVectors|TestSharedKeys.*)$")
		child.Env = append(os.Environ(), "GODEBUG=fips140=only")
		if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "PASS: TestFIPSOnly") {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	const short = "thirteen byte"
	if _, err := signing.ParseKey(signing.NextPDF, short); err == nil || !strings.Contains(err.Error(), "fips140=only") {
		t.Errorf("parsing a short secret: %v", err)
	}
	var key signing.Key
	fips140.WithoutEnforcement(func() { key = mustKey(t, signing.NextPDF, short) })
	if _, err := signing.SignNextPDF(1, nil, key); err == nil {
		t.Error("signed with a short secret")
	}
	if _, err := signing.SignNextPDF(1, nil, mustKey(t, signing.NextPDF, short+"s")); err != nil {
		t.Error(err)
	}
}

func FuzzParseSignatures(f *testing.F) {
	for _, header := range []string{"", "v1,", vectorV1, "v2,x " + vectorV1a, "v1a," + strings.Repeat("A", 88), strings.Repeat("x ", 9)} {
		f.Add(header)
	}
	secret, public := mustKey(f, signing.Standard, vectorSecret), mustKey(f, signing.Standard, vectorPublic)
	f.Fuzz(func(t *testing.T, header string) {
		for _, key := range []signing.Key{secret, public} {
			if verifies(signing.Standard, header, "another", vectorTime, vectorBody, key) || verifies(signing.NextPDF, header, "", 1, "", key) {
				t.Errorf("%q verifies a message that nobody signed", header)
			}
		}
	})
}

func BenchmarkSign(b *testing.B) {
	key, body := signing.NewSecret(signing.Standard), make([]byte, 1024)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := signing.Sign(vectorID, vectorTime, body, key); err != nil {
			b.Fatal(err)
		}
	}
}
