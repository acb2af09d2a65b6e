package wire

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxBatchEvents is the most events in one batch.
const MaxBatchEvents = 1000

// Batch is the body of POST /events/batch. Read it with [ParseBatch].
type Batch struct {
	Events []Event `json:"events" maxItems:"1000"`
}

// BatchItem is an event of a batch, or why it is not one.
type BatchItem struct {
	Event Event
	Err   error
}

// ParseBatch reads a [Batch]. A fault in one event's fields is that item's alone.
func ParseBatch(text []byte) ([]BatchItem, error) {
	batch, err := decode[struct {
		Events *batchItems `json:"events"`
	}](text, withData)
	if err != nil {
		return nil, err
	}
	if batch.Events == nil {
		return nil, Invalidf(`events is missing: a batch is {"events": [...]}`)
	}
	return *batch.Events, nil
}

type batchItems []BatchItem

// UnmarshalJSONFrom stops at the limit, so that countless tiny items cost no memory.
func (items *batchItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	open, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if open.Kind() != '[' {
		return Invalidf("events must be an array")
	}
	for decoder.PeekKind() != ']' {
		text, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(*items) == MaxBatchEvents {
			return Problemf(http.StatusRequestEntityTooLarge, "the batch is past the limit of %d events: split it", MaxBatchEvents)
		}
		event, err := ParseEvent(text)
		*items = append(*items, BatchItem{event, err})
	}
	_, err = decoder.ReadToken()
	return err
}
