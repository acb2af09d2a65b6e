package signing

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

const (
	minSecretBytes = 24
	maxSecretBytes = 64
	maxKeyText     = 4096
)

// ParseKey reads a key of the format. Its errors never quote the text.
//
// A [Standard] key is base64 after a prefix: whsec_ for a secret of 24 to 64
// bytes, whsk_ for an Ed25519 seed (alone, or followed by its public key), whpk_
// for an Ed25519 public key. Text without a prefix is a secret. Padding is
// optional, and surrounding white space is ignored.
//
// A [NextPDF] secret is the text itself, neither decoded nor trimmed.
func ParseKey(format Format, text string) (Key, error) {
	format, err := ParseFormat(string(format))
	if err != nil {
		return Key{}, err
	}
	if len(text) > maxKeyText {
		return Key{}, fmt.Errorf("the secret is longer than the limit of %d bytes", maxKeyText)
	}
	trimmed := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	kind, encoded := cutKeyPrefix(trimmed)
	switch {
	case trimmed == "":
		return Key{}, errors.New("the secret is empty: check the variable or file that it comes from")
	case encoded == "":
		return Key{}, errors.New("the secret is only a prefix: copy it again, with the text after the underscore")
	case strings.HasPrefix(trimmed, hmacVersion), strings.HasPrefix(trimmed, ed25519Version):
		return Key{}, errors.New("the secret starts with a version and a comma, as a signature does: give the secret alone")
	case format == Standard:
		return decodeKey(kind, encoded)
	case kind != standardSecret:
		return Key{}, errors.New("the nextpdf format takes no Ed25519 key: give a shared secret, or use the standard format")
	}
	if err := checkApproved(len(text)); err != nil {
		return Key{}, err
	}
	return newKey(nextPDFSecret, []byte(text)), nil
}

func cutKeyPrefix(text string) (kind keyKind, encoded string) {
	prefix := text[:strings.IndexByte(text, '_')+1]
	switch strings.ToLower(prefix) {
	case secretPrefix:
		return standardSecret, text[len(prefix):]
	case privatePrefix:
		return privateKey, text[len(prefix):]
	case publicPrefix:
		return publicKey, text[len(prefix):]
	default:
		return standardSecret, text
	}
}

func decodeKey(kind keyKind, encoded string) (Key, error) {
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil {
		return Key{}, errors.New("the secret is not valid base64: a standard key is whsec_, whsk_ or whpk_ followed by base64")
	}
	switch size := len(raw); {
	case kind == standardSecret && (size < minSecretBytes || size > maxSecretBytes):
		return Key{}, fmt.Errorf("the secret decodes to %d bytes: a whsec_ secret has %d to %d", size, minSecretBytes, maxSecretBytes)
	case kind == publicKey && size != ed25519.PublicKeySize:
		return Key{}, fmt.Errorf("the key decodes to %d bytes: a whpk_ key has %d", size, ed25519.PublicKeySize)
	case kind == privateKey && size != ed25519.SeedSize && size != ed25519.PrivateKeySize:
		return Key{}, fmt.Errorf("the key decodes to %d bytes: a whsk_ key has %d or %d", size, ed25519.SeedSize, ed25519.PrivateKeySize)
	}
	key := newKey(kind, raw)
	if kind == privateKey && !bytes.HasPrefix((*key.material).private, raw) {
		return Key{}, errors.New("the second half of the whsk_ key is not the public key of its first half: copy it again")
	}
	return key, nil
}
