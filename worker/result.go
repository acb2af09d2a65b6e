package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/signing"
	"github.com/hookfleet/hookfleet/tasks"
)

const maxRetryAfter = time.Hour

// judge is the result table: what follows a request, if attempts remain, and
// what it says about the endpoint. The status is 0 if err is set.
func judge(status int, err error, format signing.Format) (tasks.Outcome, queue.Signal) {
	switch {
	case isTimeout(err):
		return tasks.Retrying, queue.Stalled
	case status >= 200 && status < 300:
		return tasks.Delivered, ""
	case status == http.StatusTooManyRequests:
		return tasks.Retrying, queue.Overloaded
	case status == http.StatusGone && format == signing.Standard:
		return tasks.Dead, queue.Gone
	case status >= 400 && status < 500:
		return tasks.Dead, queue.Failing
	}
	return tasks.Retrying, queue.Failing
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return errors.Is(err, context.DeadlineExceeded) || ok && netErr.Timeout()
}

// nextDelay returns the wait after a failed attempt, and false if it was the
// last. Jitter only lengthens it, by up to a fifth.
func nextDelay(policy tasks.RetryPolicy, attempt int, retryAfter string, now time.Time) (time.Duration, bool) {
	delay, again := policy.Delay(attempt)
	if !again {
		return 0, false
	}
	return max(delay+rand.N(delay/5+1), parseRetryAfter(retryAfter, now)), true
}

// parseRetryAfter reads seconds or a date. Anything else asks for no wait.
func parseRetryAfter(header string, now time.Time) time.Duration {
	header = strings.TrimSpace(header)
	if strings.Trim(header, "0123456789") == "" {
		seconds, _ := strconv.ParseUint(header, 10, 32) // 0 if empty, and the largest if too large
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
