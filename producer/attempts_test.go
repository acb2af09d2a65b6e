package producer_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookfleet/hookfleet/internal/expect"
	"github.com/hookfleet/hookfleet/internal/fleettest"
	"github.com/hookfleet/hookfleet/internal/testenv"
	"github.com/hookfleet/hookfleet/producer"
	"github.com/hookfleet/hookfleet/tasks"
	"github.com/hookfleet/hookfleet/worker"
)

func stories(attempts []producer.Attempt) []string {
	return mapped(attempts, func(a producer.Attempt) string { return fmt.Sprint(a.EventType, " ", a.Number, " ", a.Outcome) })
}

func TestHistoryAndItsFilters(t *testing.T) {
	t.Parallel()
	fleet, ctx, started := fleettest.New(t), t.Context(), time.Now()
	receiver, reg := fleet.Receiver(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "down", http.StatusServiceUnavailable) })
	fleet.StartWorker()
	id := fleet.Send(fleet.Acme, "a", 1)[0].ID
	fleet.WaitForDead(fleet.Acme, 1)
	receiver.SetRespond(nil)
	send := func() {
		fleet.Send(fleet.Acme, "b", 1)
		drain(t, fleet)
	}
	send()
	history := func(opts producer.AttemptOptions, between func()) []producer.Attempt {
		return readAll(1, func(p producer.Paging) (producer.Page[producer.Attempt], error) {
			opts.Paging = p
			return fleet.Acme.Attempts(ctx, reg.ID, opts)
		}, between)
	}

	all := history(producer.AttemptOptions{}, send)
	wantList(t, "all", stories(all), "b 1 delivered", "a 3 dead", "a 2 retrying", "a 1 retrying")
	if a := all[1]; a.DeliveryID != id || *a.HTTPStatus != 503 || a.Error != "HTTP 503 Service Unavailable" || a.Response != "down\n" || a.DurationMS <= 0 || a.Time.Before(started) {
		t.Errorf("attempt = %+v", a)
	}
	expect.Must(fleet.Acme.Unregister(ctx, reg.ID))
	wantList(t, "by delivery", stories(history(producer.AttemptOptions{DeliveryID: id}, nil)), stories(all[1:])...)
	wantList(t, "failures", stories(history(producer.AttemptOptions{Outcome: tasks.Failed}, nil)), stories(all[1:])...)
	wantList(t, "successes", stories(history(producer.AttemptOptions{Outcome: "Delivered"}, nil)), "b 1 delivered", "b 1 delivered")
	wantList(t, "by both", stories(history(producer.AttemptOptions{DeliveryID: id, Outcome: tasks.Dead}, nil)), "a 3 dead")
	wantError(t, errOf(fleet.Acme.Attempts(ctx, reg.ID, producer.AttemptOptions{Outcome: "lost"})), producer.ErrInvalid, "retrying")
}

func TestHistoryIsBounded(t *testing.T) {
	t.Parallel()
	fleet := fleettest.New(t)
	_, reg := fleet.Receiver(nil)
	history := func() []string {
		return stories(expect.Must(fleet.Acme.Attempts(t.Context(), reg.ID, producer.AttemptOptions{})).Items)
	}
	brief := fleet.StartWorker(func(o *worker.Options) { o.HistoryAge = 100 * time.Millisecond })
	fleet.Send(fleet.Acme, "old", 1)
	drain(t, fleet)
	brief.Stop()
	testenv.Eventually(t, "the attempt to age out", func() bool { return len(history()) == 0 })

	fleet.StartWorker(func(o *worker.Options) { o.HistoryAttempts = 2 })
	for _, eventType := range []string{"a", "b", "c"} {
		fleet.Send(fleet.Acme, eventType, 1)
		drain(t, fleet)
	}
	wantList(t, "history", history(), "c 1 delivered", "b 1 delivered")
}

func TestTestEvent(t *testing.T) {
	t.Parallel()
	fleet, ctx := fleettest.New(t), t.Context()
	receiver, reg := fleet.Receiver(nil)
	fleet.StartWorker()

	expect.Must(fleet.Acme.Update(ctx, reg.ID, producer.Changes{Events: &[]string{"other"}}))
	for _, status := range []int{500, 410, 200} {
		receiver.SetRespond(testenv.Status(status))
		attempt, request := expect.Must(fleet.Acme.Test(ctx, reg.ID)), receiver.Next(t)
		if *attempt.HTTPStatus != status || (attempt.Outcome == tasks.Failed) != (status != 200) ||
			attempt.DeliveryID != request.Header.Get("webhook-id") || !strings.Contains(string(request.Body), producer.TestEventType) {
			t.Errorf("%d: %+v, %s", status, attempt, request.Body)
		}
	}
	expect.Equal(t, "active", expect.Must(fleet.Acme.Registration(ctx, reg.ID)).Active, true)
	expect.Must(fleet.Acme.Update(ctx, reg.ID, producer.Changes{Active: new(false)}))
	expect.Equal(t, "while disabled", expect.Must(fleet.Acme.Test(ctx, reg.ID)).Outcome, tasks.Delivered)
	expect.Must(fleet.Acme.Unregister(ctx, reg.ID))
	wantError(t, errOf(fleet.Acme.Test(ctx, reg.ID)), producer.ErrInvalid, "unregistered")
	drain(t, fleet)
	expect.Equal(t, "requests", len(receiver.Requests()), 4)
	expect.Equal(t, "dead letters", stats(t, fleet).Dead, 0)
}

// expiring ends as a context does at its deadline, at a moment that the test picks.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

// Value hides the inner context, whose error a derived one would otherwise take.
func (expiring) Value(any) any { return nil }

func TestATestThatWaitsIsNotSentLate(t *testing.T) {
	t.Parallel()
	fleet := fleettest.New(t)
	receiver, reg := fleet.Receiver(nil)
	begin := func(ctx context.Context) (outcome func() (producer.Attempt, error)) {
		outcome = sync.OnceValues(func() (producer.Attempt, error) { return fleet.Acme.Test(ctx, reg.ID) })
		go func() { _, _ = outcome() }()
		testenv.Eventually(t, "the test to be queued", func() bool { return stats(t, fleet).Waiting == 1 })
		return outcome
	}

	ctx, cancel := context.WithCancel(t.Context())
	outcome := begin(ctx)
	cancel()
	wantError(t, errOf(outcome()), context.Canceled, "context canceled")
	expect.Equal(t, "waiting after a cancellation", stats(t, fleet).Waiting, 0)

	ctx, cancel = context.WithCancel(t.Context())
	outcome = begin(expiring{ctx})
	cancel()
	wantError(t, errOf(outcome()), producer.ErrNoWorker, "running")
	expect.Equal(t, "waiting after the deadline", stats(t, fleet).Waiting, 0)

	outcome = begin(t.Context())
	expect.Must(fleet.Acme.Unregister(t.Context(), reg.ID))
	fleet.StartWorker()
	expect.Equal(t, "error", expect.Must(outcome()).Error, "not sent: the registration is no longer active (unregistered)")
	expect.Equal(t, "connections", receiver.Connections(), 0)
}

func TestBadPagingIsRefused(t *testing.T) {
	t.Parallel()
	fleet, ctx := fleettest.New(t), t.Context()
	reg := fleet.Register(fleet.Acme, producer.Endpoint{URL: unusedURL})
	at := func(position string) producer.Paging {
		return producer.Paging{Cursor: base64.RawURLEncoding.EncodeToString([]byte(position))}
	}
	for p, words := range map[producer.Paging]string{
		{Limit: -1}: "limit", {Limit: 1001}: "limit", {Cursor: "?"}: "cursor", {Cursor: "next"}: "cursor", at("other:r1"): "cursor", at("-5"): "cursor",
	} {
		for _, err := range []error{
			errOf(fleet.Acme.Registrations(ctx, producer.ListOptions{Paging: p})), errOf(fleet.Acme.DeadLetters(ctx, producer.Filter{}, p)),
			errOf(fleet.Acme.Attempts(ctx, reg.ID, producer.AttemptOptions{Paging: p})), errOf(fleet.Acme.DeadLetterSummary(ctx, p)),
		} {
			wantError(t, err, producer.ErrInvalid, words)
		}
	}
}
