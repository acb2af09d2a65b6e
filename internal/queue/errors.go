package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The failures that callers tell apart.
var (
	ErrNotFound    = errors.New("not found")
	ErrUnavailable = errors.New("cannot use Redis")
	ErrFull        = errors.New("no room in Redis: new events are refused until workers drain it, dead letters are purged or it gets more memory")
	ErrEvicting    = errors.New("this Redis may evict deliveries: set its maxmemory-policy to noeviction or a volatile-* policy")
)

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
