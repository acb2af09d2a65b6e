package queue

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

// A wide or large fan-out stores its event once. Each task's payload then ends
// with the event's key in place of the event, and the event counts the tasks
// that still need it. That keeps the enqueue short, and Redis's memory from
// growing with size × recipients.

// minSharedSaving is what sharing must save to be worth a key and its reads.
const minSharedSaving = 16 << 10

const eventKeyOpen, eventKeyClose = `,"event_key":"`, `"}`

func (f Fanout) shared() bool { return (len(f.Tasks)-1)*len(f.Tail) >= minSharedSaving }

// A sharedEvent is the tail that a fan-out's payloads have in common.
type sharedEvent struct{ id, tail string }

func (s shard) event(id string) string { return s.own + "event:" + id }

// cutEventKey splits the payload of a task whose event is shared. A whole
// payload cannot be mistaken for one: it ends with its data, an object.
func cutEventKey(payload []byte) (head []byte, key string, shared bool) {
	rest, closed := bytes.CutSuffix(payload, []byte(eventKeyClose))
	if !closed {
		return payload, "", false
	}
	at := bytes.LastIndex(rest, []byte(eventKeyOpen))
	if at < 0 {
		return payload, "", false
	}
	return rest[:at], string(rest[at+len(eventKeyOpen):]), true
}

// joinEvent returns a payload with its event in place of the event's key.
func joinEvent(payload []byte, tail string) []byte {
	head, _, shared := cutEventKey(payload)
	if !shared {
		return payload
	}
	return append(append(make([]byte, 0, len(head)+len(tail)), head...), tail...)
}

// WholePayload returns a task's payload with its event, wherever that is stored.
func (s *Store) WholePayload(ctx context.Context, payload []byte) ([]byte, error) {
	_, key, shared := cutEventKey(payload)
	if !shared || !slices.ContainsFunc(s.shards, func(sh shard) bool { return strings.HasPrefix(key, sh.event("")) }) {
		return payload, nil
	}
	tail, err := within(ctx, func(ctx context.Context) (string, error) {
		return s.client.HGet(ctx, key, "tail").Result()
	})
	if err == nil && tail == "" {
		err = ErrNotFound
	}
	return joinEvent(payload, tail), err
}
