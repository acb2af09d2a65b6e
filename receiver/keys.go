package receiver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hookfleet/hookfleet/signing"
)

// KeyProvider gives a [Receiver] the sender's keys. It must be safe for
// concurrent use, and must not change a slice that it has returned.
type KeyProvider interface {
	// Keys returns the cached keys without waiting. Returning none, as when they
	// have expired, makes the receiver call Refresh.
	Keys() []signing.Key

	// Refresh is called once for a request that the cached keys do not verify.
	// Anyone can send such a request, so costly work must be rate-limited.
	//
	// A nil error vouches that the keys are current, and a request that they do
	// not verify is then rejected. Otherwise Refresh returns the best keys that it
	// has along with the error, and such a request gets [ErrKeysUnavailable].
	Refresh(ctx context.Context) ([]signing.Key, error)
}

// FixedKeys provides keys that never change. During a rotation, give both the old
// and the new one.
func FixedKeys(keys ...signing.Key) KeyProvider { return fixedKeys(slices.Clone(keys)) }

type fixedKeys []signing.Key

func (k fixedKeys) Keys() []signing.Key { return k }

func (k fixedKeys) Refresh(context.Context) ([]signing.Key, error) { return k, nil }

// checkProvider finds, at start, the providers that could never verify a request.
func checkProvider(format signing.Format, provider KeyProvider) error {
	switch provider := provider.(type) {
	case nil:
		return errors.New("no keys: give FixedKeys or NewPublishedKeys")
	case fixedKeys:
		return checkKeys(format, provider)
	case *PublishedKeys:
		if format == signing.NextPDF {
			return errors.New("the nextpdf format has no public keys: give its secret to FixedKeys")
		}
	}
	return nil
}

func checkKeys(format signing.Format, keys []signing.Key) error {
	if len(keys) == 0 {
		return errors.New("no keys: give at least one")
	}
	for i, key := range keys {
		if !key.Fits(format) {
			return fmt.Errorf("key %d is not a %s key: parse it with signing.ParseKey for that format", i+1, format)
		}
	}
	return nil
}
