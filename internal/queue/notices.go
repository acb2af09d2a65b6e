package queue

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Notice is news of an endpoint that operators have yet to be told.
type Notice struct {
	// ID is the same for every worker that sees the notice.
	ID string
	// Kind is "failing" or "disabled".
	Kind   string
	Lane   Lane
	Reason string
	At     time.Time
}

// drainNotices passes a shard's notices to send, and forgets each once sent.
func (s *Store) drainNotices(ctx context.Context, sh shard, send func(context.Context, Notice) error) error {
	key := sh.own + "notices"
	pending, err := within(ctx, func(ctx context.Context) ([]redis.KeyValue, error) {
		return s.client.HRandFieldWithValues(ctx, key, recoverBatch).Result()
	})
	if err != nil {
		return err
	}
	for _, entry := range pending {
		kind, rest, _ := strings.Cut(entry.Key, " ")
		at, lane, _ := strings.Cut(rest, " ")
		ms, _ := strconv.ParseInt(at, 10, 64)
		if err := send(ctx, Notice{entry.Key, kind, Lane(lane), entry.Value, time.UnixMilli(ms).UTC()}); err != nil {
			return err
		}
		if err := s.pipelined(ctx, func(ctx context.Context, pipe redis.Pipeliner) { pipe.HDel(ctx, key, entry.Key) }); err != nil {
			return err
		}
	}
	return nil
}
