package queue

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// stagedLifetime clears away an upload that was never committed.
const stagedLifetime = time.Minute

// stage uploads a large fan-out's tasks in pieces, under keys that no worker
// reads. The enqueue script then only has to rename them.
func (s *Store) stage(ctx context.Context, sh shard, f Fanout) error {
	status, err := run(ctx, s, sh, reserveScript, (*redis.Cmd).Text, roomFor(f))
	if err != nil {
		return err
	}
	if err := refusal(status); err != nil {
		return err
	}
	for piece := range slices.Chunk(f.Tasks, max(maxScriptBytes/len(f.Tail), 1)) {
		_, err := within(ctx, func(ctx context.Context) ([]redis.Cmder, error) {
			return s.client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
				for _, task := range piece {
					key, msg := sh.own+"staged:"+task.ID, append(task.head(sh, len(f.Tail)), f.Tail...)
					tx.HSet(ctx, key, "msg", msg, "state", "scheduled", "lane", string(task.Lane))
					tx.Expire(ctx, key, stagedLifetime)
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// receiptOr answers a fan-out that could not be staged: a repeat needs no room.
func (s *Store) receiptOr(ctx context.Context, sh shard, tenant string, f Fanout, cause error) ([]Enqueued, error) {
	if f.IdempotencyKey == "" {
		return nil, cause
	}
	receipt, _ := within(ctx, func(ctx context.Context) (string, error) {
		return s.client.Get(ctx, claimKey(sh, tenant, f.IdempotencyKey)).Result()
	})
	if receipt == "" {
		return nil, cause
	}
	return []Enqueued{{Receipt: receipt}}, nil
}
