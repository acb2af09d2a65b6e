package queue

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

const (
	// A script that writes more than this would hold Redis for too long.
	maxScriptBytes = 2 << 20
	maxScriptTasks = 500

	// taskOverhead is roughly what Redis spends on a task beside its payload.
	taskOverhead = 700
)

// AnyRevision enqueues whatever the tenant's routes are.
const AnyRevision = "*"

// ErrStaleRoutes means that a tenant's registrations changed after Routes.
var ErrStaleRoutes = errors.New("the tenant's registrations have changed")

// A Fanout is one event's tasks. A task's payload is its Head, then Tail.
type Fanout struct {
	Tasks []NewTask
	Tail  []byte
	// IdempotencyKey, if set, keeps Receipt for 24 hours, and makes later
	// fan-outs with that key return it instead of being written.
	IdempotencyKey string
	Receipt        []byte
	// Urgent puts the tasks at the front of their lanes.
	Urgent bool
}

// NewTask is one task of a fan-out.
type NewTask struct {
	ID   string
	Lane Lane
	Head []byte
}

// Enqueued is what became of a fan-out.
type Enqueued struct {
	// Receipt is that of the fan-out that first used the idempotency key. It is
	// "" if this one was written.
	Receipt string
	Err     error
}

// size is how much of the event Redis has to store.
func (f Fanout) size() int {
	if f.shared() {
		return len(f.Tail)
	}
	return len(f.Tasks) * len(f.Tail)
}

// Enqueue writes fan-outs for one tenant, in order, each whole or not at all,
// provided that its routes are still at revision. After a failure of Redis the
// rest get the same error.
func (s *Store) Enqueue(ctx context.Context, tenant, revision string, fanouts []Fanout) []Enqueued {
	results := make([]Enqueued, 0, len(fanouts))
	for len(results) < len(fanouts) {
		written, err := s.enqueueBatch(ctx, tenant, revision, firstBatch(fanouts[len(results):]))
		if err != nil {
			written = slices.Repeat([]Enqueued{{Err: err}}, len(fanouts)-len(results))
		}
		results = append(results, written...)
	}
	return results
}

// firstBatch returns as many fan-outs as one script should write, at least one.
func firstBatch(fanouts []Fanout) []Fanout {
	size, count := 0, 0
	for i, f := range fanouts {
		size, count = size+f.size(), count+max(len(f.Tasks), 1)
		if i > 0 && (size > maxScriptBytes || count > maxScriptTasks) {
			return fanouts[:i]
		}
	}
	return fanouts
}

func (s *Store) enqueueBatch(ctx context.Context, tenant, revision string, fanouts []Fanout) ([]Enqueued, error) {
	sh, from := s.shardOf(tenant), s.senders.next()
	room, count := 0, 0
	for _, f := range fanouts {
		room += roomFor(f)
		count += len(f.Tasks)
	}

	args := make([]any, 0, 5+6*len(fanouts)+3*count)
	args = append(args, escape(tenant), revision, from.id, from.sequence, max(room, 1))
	for _, f := range fanouts {
		args = appendFanout(args, sh, tenant, f)
	}
	reply, err := run(ctx, s, sh, enqueueScript, (*redis.Cmd).StringSlice, args...)
	if err != nil {
		return nil, err // the sender is dropped: its script may yet run
	}
	defer s.senders.put(from)
	if reply[0] == "stale" {
		return nil, ErrStaleRoutes
	}

	results := make([]Enqueued, len(fanouts))
	for i := range results {
		results[i] = Enqueued{Receipt: reply[2+2*i], Err: refusal(reply[1+2*i])}
	}
	if reply[0] != "0" {
		err = s.awaitReplica(ctx, sh, from)
	}
	return results, err
}

func roomFor(f Fanout) int {
	return f.size() + f.size()/4 + len(f.Tasks)*taskOverhead + len(f.Receipt)
}

func appendFanout(args []any, sh shard, tenant string, f Fanout) []any {
	// The script adds an event that is not shared to each message.
	eventID, eventKey, added := "", "", len(f.Tail)
	if f.shared() {
		eventID = f.Tasks[0].ID
		eventKey, added = eventKeyOpen+sh.event(eventID)+eventKeyClose, 0
	}
	args = append(args, claimKey(sh, tenant, f.IdempotencyKey), f.Receipt, f.Urgent, eventID, f.Tail, len(f.Tasks))
	for _, task := range f.Tasks {
		own := len(task.Head) + len(eventKey)
		msg := message{id: task.ID, queue: sh.queue}.head(own+added, own)
		args = append(args, task.ID, string(task.Lane), append(append(msg, task.Head...), eventKey...))
	}
	return args
}

func claimKey(sh shard, tenant, idempotencyKey string) string {
	if idempotencyKey == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(idempotencyKey))
	return sh.own + "idem:" + escape(tenant) + ":" + base64.RawURLEncoding.EncodeToString(digest[:18])
}

func refusal(status string) error {
	switch status {
	case "full":
		return ErrFull
	case "evicting":
		return ErrEvicting
	}
	return nil
}
