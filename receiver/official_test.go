package receiver_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	official "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

func TestAgreesWithTheOfficialLibrary(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{1})
	private, _ := newKeyPair()
	for i := range 100 {
		body := make([]byte, i*i)
		must(random.Read(body))
		key, id, now := newSecret(), fmt.Sprint("msg_", random.Uint64()), time.Now()
		theirs := must(official.NewWebhook(key.Reveal()))

		header := signed(id, now.Unix(), string(body), private, newSecret(), key)
		expect(t, "they verify ours", theirs.Verify(body, header), nil)

		header.Set(signing.HeaderSignature, must(theirs.Sign(id, now, body)))
		_, err := must(receiver.New(receiver.Options{Keys: receiver.FixedKeys(key)})).Verify(t.Context(), header, body)
		expect(t, "we verify theirs", err, nil)
	}
}

// BenchmarkVerify compares a whole Verify with the official library's, and with the
// least that either could do: an HMAC of the body, its key already set.
func BenchmarkVerify(b *testing.B) {
	key := newSecret()
	ours := must(receiver.New(receiver.Options{Keys: receiver.FixedKeys(key)}))
	theirs := must(official.NewWebhook(key.Reveal()))
	mac, sum := hmac.New(sha256.New, make([]byte, 32)), make([]byte, 0, sha256.Size)
	ctx := b.Context()
	for _, kib := range []int{1, 20, 1024} {
		body := []byte(strings.Repeat("x", kib<<10))
		run := func(name string, verify func() error) {
			b.Run(fmt.Sprintf("%dKiB/%s", kib, name), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				for b.Loop() {
					if err := verify(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		header := signed("0123456789abcdef0123456789abcdef", time.Now().Unix(), string(body), key)
		run("hookfleet", func() error {
			_, err := ours.Verify(ctx, header, body)
			return err
		})
		run("official", func() error { return theirs.Verify(body, header) })
		run("bare-hmac", func() error {
			mac.Reset()
			mac.Write(body)
			mac.Sum(sum)
			return nil
		})
	}
}
