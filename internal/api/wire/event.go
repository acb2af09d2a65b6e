package wire

import (
	"encoding/json"
	"time"

	"github.com/hookfleet/hookfleet/producer"
)

// Event is the body of POST /events, an item of a batch, and a line of a file
// of events. Read it with [ParseEvent].
type Event struct {
	Type           string          `json:"type" doc:"A dotted name, such as invoice.paid."`
	Data           json.RawMessage `json:"data,omitempty" doc:"Sent byte for byte. Absent means {}."`
	JobID          string          `json:"job_id,omitempty"`
	Timestamp      time.Time       `json:"timestamp,omitzero" doc:"When it happened. Absent means now."`
	IdempotencyKey string          `json:"idempotency_key,omitempty" doc:"For 24 hours, a repeat returns the same deliveries and sends nothing."`
}

// ParseEvent reads an event as [Decode] would, but lets names repeat. The result
// shares no memory with text.
func ParseEvent(text []byte) (Event, error) { return decode[Event](text, withData) }

// Producer returns the event as the library takes it, which is what checks its values.
func (e Event) Producer() producer.Event {
	return producer.Event{Type: e.Type, Data: e.Data, JobID: e.JobID, Timestamp: e.Timestamp, IdempotencyKey: e.IdempotencyKey}
}
