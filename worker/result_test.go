package worker

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hookfleet/hookfleet/tasks"
)

var (
	noon        = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	retryAfters = map[string]time.Duration{
		"": 0, "0": 0, " 90 ": 90 * time.Second, "3601": time.Hour, "99999999999999999999999": time.Hour,
		"-5": 0, "1.5": 0, "soon": 0, "99999999999999999999999x": 0,
		"Sat, 02 Jan 2027 12:02:00 GMT": 2 * time.Minute, "Saturday, 02-Jan-27 12:00:30 GMT": 30 * time.Second,
		"Sat, 02 Jan 2027 11:00:00 GMT": 0, "Fri, 31 Dec 9999 23:59:59 GMT": time.Hour,
	}
)

func TestParseRetryAfter(t *testing.T) {
	for header, want := range retryAfters {
		if got := parseRetryAfter(header, noon); got != want {
			t.Errorf("%q: %s, want %s", header, got, want)
		}
	}
}

func FuzzRetryAfter(f *testing.F) {
	for header := range retryAfters {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if got := parseRetryAfter(header, noon); got < 0 || got > time.Hour {
			t.Errorf("%q: %s", header, got)
		}
	})
}

func TestJitterOnlyLengthensByAFifth(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 10000 {
		policy := tasks.RetryPolicy{MaxAttempts: 1 + random.IntN(70), BaseDelay: time.Duration(1 + random.Int64N(1e10)), MaxDelay: 365 * 24 * time.Hour}
		attempt := 1 + random.IntN(70)
		least, want := policy.Delay(attempt)
		if got, again := nextDelay(policy, attempt, "", noon); again != want || got < least || got > least+least/5 {
			t.Fatalf("%+v after attempt %d: %s, %v", policy, attempt, got, again)
		}
	}
}
