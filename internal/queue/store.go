package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/hookfleet/hookfleet/tasks"
)

// formatVersion is the version of the layout in layout.go.
const formatVersion = 1

// Store reads and writes Hookfleet's data on a client that it neither changes
// nor closes. It is safe for concurrent use.
type Store struct {
	client  redis.UniversalClient
	shards  []shard
	senders senderPool
}

// Open checks that Redis is fit to hold deliveries and that this version can
// read what it holds. What is merely unwise is logged.
func Open(ctx context.Context, client redis.UniversalClient, log *slog.Logger) (*Store, error) {
	if client == nil {
		return nil, errors.New("the Redis client is nil")
	}
	s := &Store{client: client}
	if err := s.checkServers(ctx, log); err != nil {
		return nil, err
	}
	count, err := s.shardCount(ctx, shardCountFor(client))
	if err != nil {
		return nil, err
	}
	s.shards = newShards(count)
	return s, s.publishQueues(ctx)
}

// Refresh repeats Open's look at the stored data. It restores what a Redis that
// restarted empty has forgotten.
func (s *Store) Refresh(ctx context.Context) error {
	count, err := s.shardCount(ctx, len(s.shards))
	if err != nil {
		return err
	}
	if count != len(s.shards) {
		return fmt.Errorf("the data in Redis is now in %d queues, not %d: restart this program", count, len(s.shards))
	}
	return s.publishQueues(ctx)
}

// Queues returns the names of the Asynq queues that are Hookfleet's.
func (s *Store) Queues() []string {
	names := make([]string, len(s.shards))
	for i, sh := range s.shards {
		names[i] = sh.queue
	}
	return names
}

// KeyCheck returns the proof of the encryption key in use, storing the given
// one if it is the first.
func (s *Store) KeyCheck(ctx context.Context, proof string) (string, error) {
	return s.meta(ctx, "key_check", proof)
}

func (s *Store) shardCount(ctx context.Context, ifEmpty int) (int, error) {
	format, err := s.meta(ctx, "format", strconv.Itoa(formatVersion))
	if err != nil {
		return 0, err
	}
	if format != strconv.Itoa(formatVersion) {
		return 0, fmt.Errorf("the data in Redis (format %q) was %w", format, tasks.ErrNewerVersion)
	}
	count, err := s.meta(ctx, "shards", strconv.Itoa(ifEmpty))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// meta returns a fact that the first process fixes for all. It reads before it
// writes, so that it works on a full Redis.
func (s *Store) meta(ctx context.Context, field, ifMissing string) (string, error) {
	return within(ctx, func(ctx context.Context) (string, error) {
		value, err := s.client.HGet(ctx, metaKey, field).Result()
		if !errors.Is(err, redis.Nil) {
			return value, err
		}
		if first, err := s.client.HSetNX(ctx, metaKey, field, ifMissing).Result(); first || err != nil {
			return ifMissing, err
		}
		return s.client.HGet(ctx, metaKey, field).Result()
	})
}

// publishQueues lists the queues for Asynq's UI, which can wait if Redis is full.
func (s *Store) publishQueues(ctx context.Context) error {
	err := s.pipelined(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.SAdd(ctx, asynqQueuesKey, s.Queues())
	})
	if errors.Is(err, ErrFull) {
		return nil
	}
	return err
}
