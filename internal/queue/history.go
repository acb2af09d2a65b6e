package queue

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/hookfleet/hookfleet/tasks"
)

// Attempt is one entry of a registration's history.
type Attempt struct {
	DeliveryID string
	EventType  string
	Number     int
	// StartedAt is in Unix microseconds.
	StartedAt int64
	Duration  time.Duration
	Outcome   tasks.Outcome
	Status    int
	Error     string
	Response  string
}

// encode writes the entry's expiry, where a script can read it, then a space and
// protobuf fields: with one entry for every attempt, JSON's size and cost show.
func (a Attempt) encode(expires time.Time) []byte {
	b := make([]byte, 0, 96+len(a.EventType)+len(a.Error)+len(a.Response))
	b = append(strconv.AppendInt(b, expires.UnixMilli(), 10), ' ')
	b = appendText(b, 1, a.DeliveryID)
	b = appendText(b, 2, a.EventType)
	b = appendNumber(b, 3, int64(a.Number))
	b = appendNumber(b, 4, a.StartedAt)
	b = appendNumber(b, 5, int64(a.Duration))
	b = appendText(b, 6, string(a.Outcome))
	b = appendNumber(b, 7, int64(a.Status))
	b = appendText(b, 8, a.Error)
	return appendText(b, 9, a.Response)
}

func decodeAttempt(entry string, now time.Time) (a Attempt, live bool) {
	expiry, encoded, _ := strings.Cut(entry, " ")
	var values [10]fieldValue
	for field, value := range fields([]byte(encoded)) {
		if int(field) < len(values) {
			values[field] = value
		}
	}
	a = Attempt{
		DeliveryID: string(values[1].bytes), EventType: string(values[2].bytes), Number: int(values[3].number),
		StartedAt: values[4].number, Duration: time.Duration(values[5].number), Outcome: tasks.Outcome(values[6].bytes),
		Status: int(values[7].number), Error: string(values[8].bytes), Response: string(values[9].bytes),
	}
	expires, err := strconv.ParseInt(expiry, 10, 64)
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

// WithdrawTest deletes a test delivery, unless a worker has taken it.
func (s *Store) WithdrawTest(ctx context.Context, tenant, id string) error {
	_, err := run(ctx, s, s.shardOf(tenant), withdrawScript, (*redis.Cmd).Int, id)
	return err
}
