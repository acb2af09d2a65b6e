package queue

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/hookfleet/hookfleet/tasks"
)

// Attempt is one entry of a registration's history.
type Attempt struct {
	DeliveryID string `json:"id"`
	EventType  string `json:"type"`
	Number     int    `json:"n"`
	// StartedAt is in Unix microseconds.
	StartedAt int64         `json:"at"`
	Duration  time.Duration `json:"ns"`
	Outcome   tasks.Outcome `json:"is"`
	Status    int           `json:"status,omitempty"`
	Error     string        `json:"error,omitempty"`
	Response  string        `json:"body,omitempty"`
}

// encode puts the entry's expiry first, where a script can read it.
func (a Attempt) encode(expires time.Time) []byte {
	entry, _ := json.Marshal(a) // strings and numbers always encode
	return append(strconv.AppendInt(make([]byte, 0, len(entry)+13), expires.UnixMilli(), 10), entry...)
}

func decodeAttempt(entry string, now time.Time) (Attempt, bool) {
	start := max(strings.IndexByte(entry, '{'), 0)
	expires, _ := strconv.ParseInt(entry[:start], 10, 64)
	var a Attempt
	err := json.Unmarshal([]byte(entry[start:]), &a)
	return a, err == nil && expires >= now.UnixMilli()
}

// History returns a registration's recorded attempts, the latest first.
func (s *Store) History(ctx context.Context, lane Lane) ([]Attempt, error) {
	tenant, _ := lane.IDs()
	entries, err := within(ctx, func(ctx context.Context) ([]string, error) {
		return s.client.LRange(ctx, s.shardOf(tenant).own+"history:"+string(lane), 0, -1).Result()
	})
	attempts, now := make([]Attempt, 0, len(entries)), time.Now()
	for _, entry := range entries {
		if attempt, ok := decodeAttempt(entry, now); ok {
			attempts = append(attempts, attempt)
		}
	}
	return attempts, err
}

// TestResult returns the attempt of a test delivery, for a minute after it is made.
func (s *Store) TestResult(ctx context.Context, tenant, id string) (attempt Attempt, made bool, err error) {
	entry, err := within(ctx, func(ctx context.Context) (string, error) {
		return s.client.Get(ctx, s.shardOf(tenant).own+"test:"+id).Result()
	})
	attempt, made = decodeAttempt(entry, time.Time{})
	return attempt, made, err
}
