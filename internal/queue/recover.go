package queue

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// recoverBatch keeps each script to a few milliseconds.
const recoverBatch = 128

// Action is what to do with dead letters.
type Action string

// Replay gives a dead letter a new set of attempts. Purge deletes it.
const (
	Replay Action = "replay"
	Purge  Action = "purge"
)

// Recover applies action to one of a tenant's dead letters. It returns false
// for the replay of a letter that has been replayed and has not failed again, and
// for the purge of one whose replay is under way.
func (s *Store) Recover(ctx context.Context, action Action, tenant, id string) (bool, error) {
	return s.recoverOne(ctx, s.shardOf(tenant), action, id, escape(tenant)+":")
}

// RecoverAll applies action to the selected letters in batches, and tells
// progress the running total, which it also returns with an error.
func (s *Store) RecoverAll(ctx context.Context, action Action, sel Selection, progress func(done int)) (int, error) {
	sel.ReplayedToo = sel.ReplayedToo && action == Purge
	sh := s.shardOf(sel.Tenant)
	now, err := s.clock(ctx, sh)
	if err != nil {
		return 0, err
	}
	// What fails again during the call is not taken up again by it.
	if sel.Until.IsZero() || sel.Until.After(now) {
		sel.Until = now
	}
	from, to := sel.scores()
	return s.recoverIndexes(ctx, sh, action, sel.indexes(sh), from, to, progress)
}

// ReplayTask replays a dead letter of any tenant, as the UI names it.
func (s *Store) ReplayTask(ctx context.Context, queue, id string) error {
	sh, err := s.shardNamed(queue)
	if err == nil {
		_, err = s.recoverOne(ctx, sh, Replay, id, "")
	}
	return err
}

// ReplayQueue replays all of a queue's dead letters, and returns how many.
func (s *Store) ReplayQueue(ctx context.Context, queue string) (int, error) {
	sh, err := s.shardNamed(queue)
	if err != nil {
		return 0, err
	}
	now, err := s.clock(ctx, sh)
	if err != nil {
		return 0, err
	}
	total, after, to := 0, "", "("+strconv.FormatInt(now.UnixMicro(), 10)
	for {
		lanes, err := s.rangeByName(ctx, sh.own+"dead-lanes", "("+after, "+", recoverBatch)
		if err != nil || len(lanes) == 0 {
			return total, err
		}
		after = lanes[len(lanes)-1]
		for i, lane := range lanes {
			lanes[i] = sh.own + "dead:" + lane
		}
		n, err := s.recoverIndexes(ctx, sh, Replay, lanes, "-inf", to, nil)
		if total += n; err != nil {
			return total, err
		}
	}
}

// HurryRetry makes a task that waits for a retry due, or returns ErrNotFound.
func (s *Store) HurryRetry(ctx context.Context, queue, id string) error {
	sh, err := s.shardNamed(queue)
	if err != nil {
		return err
	}
	did, err := runOnce(ctx, s, sh, hurryScript, "id", id)
	if err == nil && did.changed == 0 {
		return ErrNotFound
	}
	return err
}

// HurryRetries makes the tasks that wait for a retry due, and returns how many.
func (s *Store) HurryRetries(ctx context.Context, queue string) (int, error) {
	sh, err := s.shardNamed(queue)
	if err != nil {
		return 0, err
	}
	// Counted first, or the retries that fail again would keep the loop going.
	waiting, err := within(ctx, func(ctx context.Context) (int64, error) {
		return s.client.ZCard(ctx, sh.asynq+"retry").Result()
	})
	total := 0
	for did := (tally{changed: 1}); err == nil && did.changed > 0 && total < int(waiting); total += did.changed {
		did, err = runOnce(ctx, s, sh, hurryScript, "batch", min(recoverBatch, int(waiting)-total))
	}
	return total, err
}

func (s *Store) recoverOne(ctx context.Context, sh shard, action Action, id, lanePrefix string) (bool, error) {
	did, err := runOnce(ctx, s, sh, recoverScript, string(action), "id", id, lanePrefix)
	if err == nil && did.found == 0 {
		return false, ErrNotFound
	}
	return did.changed > 0, err
}

func (s *Store) recoverIndexes(ctx context.Context, sh shard, action Action, indexes []string, from, to string, progress func(int)) (int, error) {
	total := 0
	for _, index := range indexes {
		// Each batch starts where the last one ended, since a purge leaves some behind.
		for did := (tally{found: recoverBatch, reached: from}); did.found == recoverBatch; {
			var err error
			if did, err = runOnce(ctx, s, sh, recoverScript, string(action), "index", index, did.reached, to, recoverBatch); err != nil {
				return total, err
			}
			if total += did.changed; progress != nil {
				progress(total)
			}
			if did.changed == 0 {
				did.reached = "(" + did.reached
			}
		}
	}
	return total, nil
}

// clock reads the time where the shard lives: the clock that dates its letters.
func (s *Store) clock(ctx context.Context, sh shard) (time.Time, error) {
	microseconds, err := run(ctx, s, sh, clockScript, (*redis.Cmd).Int64)
	return time.UnixMicro(microseconds), err
}
