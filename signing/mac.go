package signing

import (
	"crypto/fips140"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"strconv"
	"sync/atomic"
)

// minApprovedSecretBytes is the 112 bits that FIPS 140 asks of an HMAC key.
const minApprovedSecretBytes = 14

// checkApproved refuses the secrets on which hmac.New would panic.
func checkApproved(secretBytes int) error {
	if secretBytes < minApprovedSecretBytes && fips140.Enforced() {
		return fmt.Errorf("the secret is too short for GODEBUG=fips140=only: use one of at least %d bytes", minApprovedSecretBytes)
	}
	return nil
}

// message is what a signature covers.
type message struct {
	id        string // empty for NextPDF, which does not sign it
	timestamp int64
	body      []byte
	joined    []byte
}

func (m *message) appendPrefix(dst []byte) []byte {
	if m.id != "" {
		dst = append(append(dst, m.id...), '.')
	}
	return append(strconv.AppendInt(dst, m.timestamp, 10), '.')
}

// bytes returns the message in one piece, as Ed25519 needs it.
func (m *message) bytes() []byte {
	if m.joined == nil {
		const timestampAndDots = 22
		m.joined = make([]byte, 0, len(m.id)+timestampAndDots+len(m.body))
		m.joined = append(m.appendPrefix(m.joined), m.body...)
	}
	return m.joined
}

// keyedMAC has a scratch buffer because what is passed to a hash.Hash escapes
// to the heap.
type keyedMAC struct {
	hash    hash.Hash
	scratch [64]byte
}

// macCache keeps a few keyed HMAC states for reuse. A sync.Pool would cost each
// key memory for every processor, and a worker holds very many keys.
type macCache [4]atomic.Pointer[keyedMAC]

func (c *macCache) take(secret []byte) *keyedMAC {
	for i := range c {
		if mac := c[i].Swap(nil); mac != nil {
			mac.hash.Reset()
			return mac
		}
	}
	return &keyedMAC{hash: hmac.New(sha256.New, secret)}
}

func (c *macCache) put(mac *keyedMAC) {
	for i := range c {
		if c[i].CompareAndSwap(nil, mac) {
			return
		}
	}
}

// hmac returns the HMAC-SHA256 of m under k, which must be a secret.
func (k Key) hmac(m *message) (sum [sha256.Size]byte, err error) {
	secret := *k.material
	if err := checkApproved(len(secret.raw)); err != nil {
		return sum, err
	}
	mac := secret.idle.take(secret.raw)
	mac.hash.Write(m.appendPrefix(mac.scratch[:0]))
	mac.hash.Write(m.body)
	copy(sum[:], mac.hash.Sum(mac.scratch[:0]))
	secret.idle.put(mac)
	return sum, nil
}
