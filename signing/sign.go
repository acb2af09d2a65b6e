package signing

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// MaxSignatures is the most entries that a signature header may have.
const MaxSignatures = 8

const (
	hmacVersion    = "v1,"
	ed25519Version = "v1a,"
	nextPDFVersion = "sha256="
)

var errNegativeTimestamp = errors.New("cannot sign a timestamp before 1970")

// Sign returns the value of [HeaderSignature]: one entry for each of up to
// [MaxSignatures] keys, in their order. The timestamp is in Unix seconds.
func Sign(id string, timestamp int64, body []byte, keys ...Key) (string, error) {
	switch {
	case len(keys) == 0 || len(keys) > MaxSignatures:
		return "", fmt.Errorf("cannot sign with %d keys: give 1 to %d", len(keys), MaxSignatures)
	case !validID(id):
		return "", errors.New("cannot sign an id that is empty or has a full stop")
	case timestamp < 0:
		return "", errNegativeTimestamp
	}
	signed := message{id: id, timestamp: timestamp, body: body}
	header := make([]byte, 0, 256)
	for i, key := range keys {
		if i > 0 {
			header = append(header, ' ')
		}
		switch key.kind {
		case standardSecret:
			sum, err := key.hmac(&signed)
			if err != nil {
				return "", err
			}
			header = base64.StdEncoding.AppendEncode(append(header, hmacVersion...), sum[:])
		case privateKey:
			signature := ed25519.Sign((*key.material).private, signed.bytes())
			header = base64.StdEncoding.AppendEncode(append(header, ed25519Version...), signature)
		default:
			return "", fmt.Errorf("key %d cannot sign the standard format: give a whsec_ secret or a whsk_ key", i+1)
		}
	}
	return string(header), nil
}

// SignNextPDF returns the value of [HeaderNextPDFSignature]. The timestamp is
// in Unix seconds.
func SignNextPDF(timestamp int64, body []byte, key Key) (string, error) {
	switch {
	case !key.Fits(NextPDF):
		return "", errors.New("the key cannot sign the nextpdf format: give a secret parsed or generated for that format")
	case timestamp < 0:
		return "", errNegativeTimestamp
	}
	sum, err := key.hmac(&message{timestamp: timestamp, body: body})
	if err != nil {
		return "", err
	}
	header := append(make([]byte, 0, 128), nextPDFVersion...)
	return string(hex.AppendEncode(header, sum[:])), nil
}

// validID reports whether the signed bytes show where the id ends.
func validID(id string) bool { return id != "" && !strings.Contains(id, ".") }
