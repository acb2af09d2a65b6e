package queue

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Asynq starts no task while its heartbeat waits for Redis. So that one silent
// master cannot stop a Cluster's other shards, the seam leaves the heartbeat's
// commands to finish by themselves. The next beat makes up for any that fail.

// beatPatience is enough for a healthy Redis to see the commands in order.
const beatPatience = 50 * time.Millisecond

func isHeartbeat(keys []string) bool {
	return len(keys) > 0 && strings.HasPrefix(keys[0], "asynq:servers:")
}

func beat(send func()) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		send()
	}()
	select {
	case <-sent:
	case <-time.After(beatPatience):
	}
}

// ZAdd is how Asynq lists the worker for its UI.
func (s *seam) ZAdd(ctx context.Context, key string, members ...redis.Z) *redis.IntCmd {
	beat(func() { s.UniversalClient.ZAdd(ctx, key, members...) })
	return redis.NewIntResult(0, nil)
}

// ZRem is how Asynq takes it off that list.
func (s *seam) ZRem(ctx context.Context, key string, members ...any) *redis.IntCmd {
	beat(func() { s.UniversalClient.ZRem(ctx, key, members...) })
	return redis.NewIntResult(0, nil)
}

// ZAddXX is how Asynq would renew leases. The loops do that, by Redis's clock.
func (s *seam) ZAddXX(context.Context, string, ...redis.Z) *redis.IntCmd {
	return redis.NewIntResult(0, nil)
}
