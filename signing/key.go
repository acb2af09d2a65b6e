package signing

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
)

type keyKind uint8

const (
	noKey keyKind = iota
	standardSecret
	nextPDFSecret
	privateKey
	publicKey
)

const (
	secretPrefix  = "whsec_"
	privatePrefix = "whsk_"
	publicPrefix  = "whpk_"

	newSecretBytes = 32
	redacted       = "[redacted]"
)

// Key is an HMAC secret, an Ed25519 private key or an Ed25519 public key. It is
// immutable, cheap to copy and safe for concurrent use. The zero Key signs and
// verifies nothing.
//
// fmt, slog and encoders show every Key as "[redacted]".
type Key struct {
	kind keyKind
	// fmt cannot call the methods of a Key in an unexported field, and prints
	// it by reflection, following one pointer at most. So there are two.
	material **material
}

type material struct {
	raw     []byte             // as given, after any base64 decoding
	private ed25519.PrivateKey // expanded from raw, for a private key
	idle    macCache
}

func newKey(kind keyKind, raw []byte) Key {
	m := &material{raw: raw}
	if kind == privateKey {
		m.private = ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize])
	}
	return Key{kind: kind, material: &m}
}

// NewSecret generates a 256-bit HMAC secret for the format.
func NewSecret(format Format) Key {
	raw := make([]byte, newSecretBytes)
	_, _ = rand.Read(raw) // documented never to fail
	if format == NextPDF {
		return newKey(nextPDFSecret, hex.AppendEncode(nil, raw))
	}
	return newKey(standardSecret, raw)
}

// NewEd25519 generates a private key for the [Standard] format.
func NewEd25519() (Key, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Key{}, fmt.Errorf("generate an Ed25519 key: %w", err)
	}
	return newKey(privateKey, private.Seed()), nil
}

// Reveal returns the key's text, which [ParseKey] reads back. A [Standard] key
// always has its prefix and base64 padding, however it was given.
func (k Key) Reveal() string {
	var prefix string
	switch k.kind {
	case noKey:
		return ""
	case nextPDFSecret:
		return string((*k.material).raw)
	case standardSecret:
		prefix = secretPrefix
	case privateKey:
		prefix = privatePrefix
	case publicKey:
		prefix = publicPrefix
	}
	return prefix + base64.StdEncoding.EncodeToString((*k.material).raw)
}

// CanSign reports whether k is a secret or a private key.
func (k Key) CanSign() bool { return k.kind != noKey && k.kind != publicKey }

// Fits reports whether k is a key of the format.
func (k Key) Fits(format Format) bool {
	return k.kind != noKey && (k.kind == nextPDFSecret) == (format == NextPDF)
}

// Public returns the public half of an Ed25519 key. A public key is its own
// public half; an HMAC secret has none.
func (k Key) Public() (Key, bool) {
	if k.kind != privateKey && k.kind != publicKey {
		return Key{}, false
	}
	return newKey(publicKey, k.publicBytes()), true
}

func (k Key) publicBytes() []byte {
	if k.kind == privateKey {
		return (*k.material).private[ed25519.SeedSize:]
	}
	return (*k.material).raw
}

// String hides the key.
func (Key) String() string { return redacted }

// Format hides the key from fmt, whatever the verb.
func (Key) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, redacted) }

// LogValue hides the key from slog.
func (Key) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText hides the key from JSON and other encoders.
func (Key) MarshalText() ([]byte, error) { return []byte(redacted), nil }
