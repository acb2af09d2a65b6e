package signing

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
)

// Signatures holds the readable entries of a signature header.
type Signatures struct {
	format  Format
	count   int
	entries [MaxSignatures]entry
}

// entry is a decoded signature. Its size tells the scheme.
type entry struct {
	size  uint8
	bytes [ed25519.SignatureSize]byte
}

// ParseSignatures reads the value of the format's signature header. It skips an
// entry of unknown version, bad encoding or wrong length, so that senders can
// add schemes. Its only error is a header of more than [MaxSignatures] entries.
func ParseSignatures(format Format, header string) (Signatures, error) {
	signatures := Signatures{format: format}
	seen := 0
	for text := range strings.SplitSeq(header, " ") {
		if text == "" {
			continue
		}
		if seen++; seen > MaxSignatures {
			return Signatures{}, fmt.Errorf("the signature header has more than %d entries", MaxSignatures)
		}
		if signatures.entries[signatures.count].decode(format, text) {
			signatures.count++
		}
	}
	return signatures, nil
}

func (e *entry) decode(format Format, text string) bool {
	if format == NextPDF {
		encoded, ok := strings.CutPrefix(text, nextPDFVersion)
		if !ok || len(encoded) != hex.EncodedLen(sha256.Size) {
			return false
		}
		e.size = sha256.Size
		_, err := hex.Decode(e.bytes[:], []byte(encoded))
		return err == nil
	}
	if encoded, ok := strings.CutPrefix(text, hmacVersion); ok {
		return e.decodeBase64(encoded, sha256.Size)
	}
	encoded, ok := strings.CutPrefix(text, ed25519Version)
	return ok && e.decodeBase64(encoded, ed25519.SignatureSize)
}

func (e *entry) decodeBase64(encoded string, size uint8) bool {
	if len(encoded) != base64.StdEncoding.EncodedLen(int(size)) {
		return false
	}
	var decoded [ed25519.SignatureSize + 2]byte // text without padding holds two bytes more
	n, err := base64.StdEncoding.Decode(decoded[:], []byte(encoded))
	e.size = size
	copy(e.bytes[:], decoded[:])
	return err == nil && n == int(size)
}

// Verify reports whether one of the keys made one of the signatures. A key is
// tried only for its own format and scheme. A secret costs one HMAC however many
// entries there are, and is compared in constant time. [NextPDF] ignores the id.
func (s *Signatures) Verify(id string, timestamp int64, body []byte, keys ...Key) bool {
	if s.format == NextPDF {
		id = ""
	} else if !validID(id) {
		return false
	}
	signed := message{id: id, timestamp: timestamp, body: body}
	for _, key := range keys {
		if !key.Fits(s.format) {
			continue
		}
		if key.kind == privateKey || key.kind == publicKey {
			if s.verifyEd25519(&signed, key) {
				return true
			}
		} else if s.verifyHMAC(&signed, key) {
			return true
		}
	}
	return false
}

func (s *Signatures) verifyEd25519(signed *message, key Key) bool {
	for i := range s.count {
		e := &s.entries[i]
		if e.size == ed25519.SignatureSize && ed25519.Verify(key.publicBytes(), signed.bytes(), e.bytes[:]) {
			return true
		}
	}
	return false
}

func (s *Signatures) verifyHMAC(signed *message, key Key) bool {
	if s.count == 0 {
		return false
	}
	sum, err := key.hmac(signed)
	if err != nil {
		return false
	}
	for i := range s.count {
		if e := &s.entries[i]; hmac.Equal(sum[:], e.bytes[:e.size]) {
			return true
		}
	}
	return false
}
