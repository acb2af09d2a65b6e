package producer

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/hookfleet/hookfleet/tasks"
)

// fingerprint covers only what the caller supplied: the timestamp is the one
// that was given, not the default.
func fingerprint(event tasks.Event, givenTimestamp time.Time) string {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q %q %d.%d ", event.Type, event.JobID, givenTimestamp.Unix(), givenTimestamp.Nanosecond())
	digest.Write(event.Data)
	return base64.RawURLEncoding.EncodeToString(digest.Sum(nil)[:18])
}

// receipt is what an idempotency key remembers: the fingerprint, then a pair of
// ids for each delivery.
func (d *dispatch) receipt(deliveries []Delivery) []byte {
	pairs := make([][2]string, len(deliveries))
	for i, delivery := range deliveries {
		pairs[i] = [2]string{delivery.ID, delivery.RegistrationID}
	}
	encoded, _ := json.Marshal(pairs) // strings always encode
	return append([]byte(d.fingerprint), encoded...)
}

// repeat answers a dispatch whose key already has a receipt.
func (d *dispatch) repeat(receipt string) Result {
	encoded, same := strings.CutPrefix(receipt, d.fingerprint)
	if !same {
		return Result{Err: errorf(ErrConflict, "idempotency key %q was used in the last 24 hours for an event with other content: use a new key", d.idempotencyKey)}
	}
	var pairs [][2]string
	if err := json.Unmarshal([]byte(encoded), &pairs); err != nil {
		return Result{Err: fmt.Errorf("the record of idempotency key %q is damaged: %w", d.idempotencyKey, err)}
	}
	deliveries := make([]Delivery, len(pairs))
	for i, pair := range pairs {
		deliveries[i] = Delivery{pair[0], pair[1]}
	}
	return Result{Deliveries: deliveries}
}
