package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The failures that callers tell apart.
var (
	ErrNotFound    = errors.New("not found")
	ErrUnavailable = errors.New("cannot use Redis")
	ErrFull        = errors.New("no room in Redis: new events are refused until workers drain it, dead letters are purged or it gets more memory")
	ErrEvicting    = errors.New("this Redis may evict deliveries: set its maxmemory-policy to noeviction or a volatile-* policy")
)

// defaultDeadline bounds a call whose context has no deadline.
const defaultDeadline = 10 * time.Second

// within runs one exchange with Redis and gives up when ctx ends. It needs a
// goroutine because a go-redis client, unless configured otherwise, goes on
// reading a silent connection past the context's deadline.
func within[T any](ctx context.Context, exchange func(context.Context) (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultDeadline)
		defer cancel()
	}
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = exchange(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return value, translate(err)
	case <-ctx.Done():
		return none, translate(ctx.Err())
	}
}

func translate(err error) error {
	switch {
	case err == nil, errors.Is(err, redis.Nil):
		return nil
	case errors.Is(err, context.Canceled):
		return err
	case strings.Contains(err.Error(), "OOM command not allowed"): // Redis 6.2 wraps a script's errors
		return ErrFull
	case redis.IsAuthError(err), redis.IsPermissionError(err):
		return fmt.Errorf("%w: %w (check the user, its password and its rights)", ErrUnavailable, err)
	}
	if _, answered := errors.AsType[redis.Error](err); answered {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return fmt.Errorf("%w: %w (check that it is running and that its address is right)", ErrUnavailable, err)
}

// pipelined sends the commands that fill adds in one round trip.
func (s *Store) pipelined(ctx context.Context, fill func(context.Context, redis.Pipeliner)) error {
	_, err := within(ctx, func(ctx context.Context) ([]redis.Cmder, error) {
		return s.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			fill(ctx, pipe)
			return nil
		})
	})
	return err
}

// texts reads an HMGET's reply, with "" for a missing field.
func texts(cmd *redis.SliceCmd) []string {
	fields := make([]string, len(cmd.Val()))
	for i, value := range cmd.Val() {
		fields[i], _ = value.(string)
	}
	return fields
}
