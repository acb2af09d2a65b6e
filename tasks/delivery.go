package tasks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// A stored delivery opens with the version of its format.
const (
	version = 1
	opening = `{"v":1`
)

// dataKey ends a stored delivery's header. It cannot occur inside a JSON
// string, so the data is found without being parsed.
const dataKey = `,"data":`

// ErrNewerVersion marks stored data that only a later Hookfleet can read.
var ErrNewerVersion = errors.New("written by a newer version of Hookfleet: upgrade this program")

// Delivery is one event on its way to one registration.
type Delivery struct {
	// ID is the Asynq task's id and the id that the receiver sees.
	ID string
	Recipient
	Event
}

// Recipient names the registration that a delivery is for.
type Recipient struct {
	TenantID       string
	RegistrationID string
	// Host is where the registration pointed at dispatch. It is only for
	// operators to read: an attempt uses the registration's current URL.
	Host string
}

// Event is the part that all deliveries of one dispatch share.
type Event struct {
	Type         string
	Timestamp    time.Time
	JobID        string
	DispatchedAt time.Time
	// Test marks an event that gets one attempt and leaves no dead letter.
	Test bool
	// Data is a JSON object, carried byte for byte.
	Data json.RawMessage
}

// Encode returns the first half of a stored delivery. [Event.Encode] returns
// the second, so that a fan-out encodes its event once.
func (r Recipient) Encode() []byte {
	b := appendString([]byte(opening), `,"tenant_id":`, r.TenantID)
	b = appendString(b, `,"registration_id":`, r.RegistrationID)
	return appendString(b, `,"host":`, r.Host)
}

// Encode returns the second half of a stored delivery.
func (e Event) Encode() []byte {
	b := make([]byte, 0, len(e.Data)+len(e.Type)+len(e.JobID)+160)
	b = appendString(b, `,"type":`, e.Type)
	if !e.Timestamp.Equal(e.DispatchedAt.Truncate(time.Millisecond)) {
		b = appendTime(b, `,"timestamp":`, e.Timestamp, time.RFC3339Nano)
	}
	if e.JobID != "" {
		b = appendString(b, `,"job_id":`, e.JobID)
	}
	b = appendTime(b, `,"dispatched_at":`, e.DispatchedAt.Truncate(time.Microsecond), time.RFC3339Nano)
	if e.Test {
		b = append(b, `,"test":true`...)
	}
	b = append(b, dataKey...)
	b = append(b, e.Data...)
	return append(b, '}')
}

// Decode reads a stored delivery. The result's Data shares payload's memory.
func Decode(id string, payload []byte) (Delivery, error) {
	switch stored := storedVersion(payload); {
	case stored > version:
		return Delivery{}, fmt.Errorf("delivery %s was %w", id, ErrNewerVersion)
	case stored < 1:
		return Delivery{}, errors.New("the payload is not a Hookfleet delivery")
	}
	header, rest, _ := bytes.Cut(payload, []byte(dataKey))
	data, closed := bytes.CutSuffix(rest, []byte("}"))
	if !closed || len(data) == 0 {
		return Delivery{}, errors.New("the payload has no data")
	}
	r := fieldReader{text: string(header)}
	r.has(opening)
	d := Delivery{
		ID:        id,
		Recipient: Recipient{r.string(`,"tenant_id":`), r.string(`,"registration_id":`), r.string(`,"host":`)},
		Event: Event{
			Type: r.string(`,"type":`), Timestamp: r.time(`,"timestamp":`), JobID: r.string(`,"job_id":`),
			DispatchedAt: r.time(`,"dispatched_at":`), Test: r.has(`,"test":true`), Data: data,
		},
	}
	if r.damaged || r.text != "" {
		return Delivery{}, errors.New("the payload is damaged")
	}
	if d.TenantID == "" || d.RegistrationID == "" || d.Type == "" {
		return Delivery{}, errors.New("the payload names no tenant, registration or type")
	}
	if d.Timestamp.IsZero() {
		d.Timestamp = d.DispatchedAt.Truncate(time.Millisecond) // the default is not stored
	}
	return d, nil
}

// storedVersion reads the opening `{"v":N,`, which every version keeps. It
// returns 0 for anything else.
func storedVersion(payload []byte) int {
	rest, opened := bytes.CutPrefix(payload, []byte(`{"v":`))
	digits, _, closed := bytes.Cut(rest[:min(len(rest), 10)], []byte(","))
	if !opened || !closed {
		return 0
	}
	n, _ := strconv.Atoi(string(digits))
	return n
}
