package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/signing"
	"github.com/hookfleet/hookfleet/tasks"
)

const version = 1

// Record is a registration's settings.
type Record struct {
	Route
	Description string            `json:"description,omitempty"`
	Format      signing.Format    `json:"format"`
	Audience    string            `json:"audience,omitempty"`
	Retry       tasks.RetryPolicy `json:"retry,omitzero"`
	RateLimit   tasks.Rate        `json:"rate_limit,omitzero"`
	MaxInFlight int               `json:"max_in_flight,omitempty"`
	CreatedAt   time.Time         `json:"created_at"`
	UpdatedAt   time.Time         `json:"updated_at"`
	Secrets     Secrets           `json:"-"`
}

// Route is the part of a record that dispatch needs. It is not encrypted.
type Route struct {
	Host   string   `json:"host"`
	Events []string `json:"events,omitempty"`
}

// Secrets is the part of a record that is encrypted.
type Secrets struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	// Keys has the current key first, then those in a rotation's overlap.
	Keys []Key `json:"keys"`
}

// Key is a signing key's text.
type Key struct {
	Secret string `json:"secret"`
	// Until is zero for the current key.
	Until time.Time `json:"until,omitzero"`
}

// Live says whether the key still signs.
func (k Key) Live(now time.Time) bool { return k.Until.IsZero() || now.Before(k.Until) }

type versioned struct {
	Version int `json:"v"`
}

type storedRecord struct {
	versioned
	Record
	Sealed string `json:"sealed"`
}

type storedRoute struct {
	versioned
	Route
}

// Seal encodes a record for the store.
func (v *Vault) Seal(lane queue.Lane, r Record) (string, error) {
	secrets, err := json.Marshal(r.Secrets)
	if err != nil {
		return "", err
	}
	stored, err := json.Marshal(storedRecord{versioned{version}, r, v.seal(secrets, string(lane))})
	return string(stored), err
}

// Open decodes what Seal encoded.
func (v *Vault) Open(reg queue.Registration) (Record, error) {
	var stored storedRecord
	if err := decode(reg.Record, &stored); err != nil {
		return Record{}, err
	}
	secrets, err := v.open(stored.Sealed, string(reg.Lane))
	if err != nil {
		return Record{}, err
	}
	err = json.Unmarshal(secrets, &stored.Secrets)
	return stored.Record, err
}

// Terms returns what the queue needs to know of the record.
func (r Record) Terms() queue.Terms {
	route, _ := json.Marshal(storedRoute{versioned{version}, r.Route}) // strings always encode
	return queue.Terms{Route: string(route), MaxInFlight: r.MaxInFlight, Interval: r.RateLimit.Interval()}
}

// Unregistered is the reason stored with a registration that gets nothing more,
// not even a test event.
const Unregistered = "unregistered"

// ParseRoute decodes the route in a record's terms.
func ParseRoute(text string) (Route, error) {
	var stored storedRoute
	err := decode(text, &stored)
	return stored.Route, err
}

// decode checks the version first: a newer record may not fit today's types.
func decode[T storedRecord | storedRoute](text string, into *T) error {
	var header versioned
	if json.Unmarshal([]byte(text), &header) == nil && header.Version > version {
		return fmt.Errorf("the registration was %w", tasks.ErrNewerVersion)
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("the stored registration is damaged: %w", err)
	}
	if header.Version < 1 {
		return errors.New("the stored registration is damaged: it has no version")
	}
	return nil
}
