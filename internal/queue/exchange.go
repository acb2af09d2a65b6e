package queue

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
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
