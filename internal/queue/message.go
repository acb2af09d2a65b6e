package queue

import (
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// taskType is the Asynq type of every delivery.
const taskType = "webhook"

// The fields of Asynq's TaskMessage, whose Go type is internal to it.
const (
	fieldType         protowire.Number = 1
	fieldPayload      protowire.Number = 2
	fieldID           protowire.Number = 3
	fieldQueue        protowire.Number = 4
	fieldRetry        protowire.Number = 5
	fieldRetried      protowire.Number = 6
	fieldError        protowire.Number = 7
	fieldTimeout      protowire.Number = 8
	fieldLastFailedAt protowire.Number = 11
)

// A message is a task as Asynq stores it. Hookfleet reads back only the
// payload; the rest is for Asynq and its UI.
type message struct {
	id, queue           string
	retried, maxRetries int
	lastError           string
	failedAt            time.Time
	timeout             time.Duration
}

// head encodes all that comes before a payload of the given size. The payload
// goes last, so that a script can join heads to a tail that they share.
func (m message) head(payloadSize, spare int) []byte {
	b := make([]byte, 0, len(m.id)+len(m.queue)+len(m.lastError)+48+spare)
	b = appendText(b, fieldType, taskType)
	b = appendText(b, fieldID, m.id)
	b = appendText(b, fieldQueue, m.queue)
	// Asynq cannot decode a message whose error is not UTF-8.
	b = appendText(b, fieldError, strings.ToValidUTF8(m.lastError, "\uFFFD"))
	b = appendNumber(b, fieldRetry, int64(m.maxRetries))
	b = appendNumber(b, fieldRetried, int64(m.retried))
	b = appendNumber(b, fieldTimeout, int64(m.timeout.Seconds()))
	b = appendNumber(b, fieldLastFailedAt, m.failedAt.Unix())
	b = protowire.AppendTag(b, fieldPayload, protowire.BytesType)
	return protowire.AppendVarint(b, uint64(payloadSize))
}

func (m message) encode(payload []byte) []byte {
	return append(m.head(len(payload), len(payload)), payload...)
}

// payloadOf finds the payload in a stored message.
func payloadOf(msg []byte) ([]byte, error) {
	for field, value := range fields(msg) {
		if field == fieldPayload && value.bytes != nil {
			return value.bytes, nil
		}
	}
	return nil, errors.New("the task is not an Asynq message with a payload")
}
