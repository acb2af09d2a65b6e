package receiver

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/hookfleet/hookfleet/signing"
)

// Verifier checks signatures against a fixed list of keys. It has no clock, so it
// accepts a captured request for ever: put a [Receiver] on a live endpoint. It is
// safe for concurrent use.
type Verifier struct {
	format signing.Format
	keys   []signing.Key
}

// NewVerifier returns a Verifier for one or more keys of the format.
func NewVerifier(format signing.Format, keys ...signing.Key) (*Verifier, error) {
	format, err := signing.ParseFormat(string(format))
	if err != nil {
		return nil, fmt.Errorf("receiver: %w", err)
	}
	if err := checkKeys(format, keys); err != nil {
		return nil, fmt.Errorf("receiver: %w", err)
	}
	return &Verifier{format: format, keys: slices.Clone(keys)}, nil
}

// VerifySignature returns nil if one of the keys signed the request, and an
// [*Error] if not. The body must be the very bytes that arrived.
func (v *Verifier) VerifySignature(header http.Header, body []byte) error {
	var signed signedHeaders
	if err := signed.parse(v.format, header); err != nil {
		return err
	}
	if !signed.verify(body, v.keys) {
		return noValidSignature()
	}
	return nil
}

func noValidSignature() error {
	return &Error{
		Reason: ReasonNoValidSignature,
		Detail: "no signature matches: check the key, and that the body is verified exactly as it arrived",
	}
}
