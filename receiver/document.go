package receiver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/hookfleet/hookfleet/signing"
)

const (
	maxDocumentBytes = 64 << 10
	// A forgery is checked against every key, so their number bounds its cost.
	maxPublishedKeys = 16
)

// errUnusableKey comes with the document's other keys. They replace the old ones,
// or an entry of some future scheme would keep a withdrawn key alive.
var errUnusableKey = errors.New("the document has an entry that is not a whpk_ public key")

func fetchKeys(ctx context.Context, client *http.Client, address string) ([]signing.Key, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	response, err := client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer was %d, not 200: check the URL (redirects are not followed)", response.StatusCode)
	}
	document, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	if err != nil {
		return nil, err
	}
	return parseKeysDocument(document)
}

// withoutURL drops the address from a client's error, as it may hold a token.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// parseKeysDocument takes an empty list at its word: every key is withdrawn.
func parseKeysDocument(text []byte) ([]signing.Key, error) {
	if len(text) > maxDocumentBytes {
		return nil, fmt.Errorf("the document is over the limit of %d bytes", maxDocumentBytes)
	}
	var document struct {
		Keys []struct {
			Key string `json:"key"`
		} `json:"keys"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &document); err != nil || document.Keys == nil {
		return nil, errors.New(`the document is not JSON of the form {"keys":[{"key":"whpk_…"}]}`)
	}
	if len(document.Keys) > maxPublishedKeys {
		return nil, fmt.Errorf("the document has more than the limit of %d keys", maxPublishedKeys)
	}
	var keys []signing.Key
	for _, entry := range document.Keys {
		// A key that can sign would let every reader of the document forge.
		if key, err := signing.ParseKey(signing.Standard, entry.Key); err == nil && !key.CanSign() {
			keys = append(keys, key)
		}
	}
	if len(keys) < len(document.Keys) {
		return keys, errUnusableKey
	}
	return keys, nil
}
