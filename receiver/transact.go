package receiver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// Senders wait about 15 seconds for an answer, and then retry by themselves.
	contentionPatience = 10 * time.Second
	maxContentionPause = 100 * time.Millisecond
)

// transact commits work, beginning again after a clash with another transaction.
func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	giveUp := time.Now().Add(contentionPatience)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, maxContentionPause) {
		err := s.transactOnce(ctx, work)
		if err == nil || !isContention(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}

func (s *Store) transactOnce(ctx context.Context, work func(*sql.Tx) error) error {
	if s.turn != nil {
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := work(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}
