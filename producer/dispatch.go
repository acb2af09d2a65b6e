package producer

import (
	"context"
	"errors"
	"time"

	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/tasks"
)

// Delivery is an event on its way to one registration.
type Delivery struct {
	// ID is what the receiver sees, on every attempt and on a replay.
	ID             string `json:"id"`
	RegistrationID string `json:"registration_id"`
}

// Result is what became of one event of a batch.
type Result struct {
	Deliveries []Delivery
	Err        error
}

// Dispatch queues one delivery for each of the tenant's active registrations
// that wants the event's type: all of them, or none. Once it has returned, each
// ends as a 2xx or as a dead letter. No match is not an error.
//
// It waits only for Redis: until ctx's deadline, or ten seconds if there is none.
func (t Tenant) Dispatch(ctx context.Context, event Event) ([]Delivery, error) {
	result := t.DispatchBatch(ctx, []Event{event})[0]
	return result.Deliveries, result.Err
}

// DispatchBatch dispatches events in few round trips, and returns a result for
// each. One that is refused does not hold back the others.
func (t Tenant) DispatchBatch(ctx context.Context, events []Event) []Result {
	results, now, scopeErr := make([]Result, len(events)), time.Now(), t.check()
	pending := make([]*dispatch, 0, len(events))
	for i, event := range events {
		if results[i].Err = scopeErr; scopeErr != nil {
			continue
		}
		queued, err := event.prepare(t.client.limits, now)
		if results[i].Err = err; err == nil {
			pending = append(pending, newDispatch(event, queued, &results[i]))
		}
	}

	table, cached := t.client.routes.Get(t.id)
	for len(pending) > 0 {
		if !cached {
			var err error
			if table, err = t.loadRoutes(ctx); err != nil {
				for _, d := range pending {
					*d.result = Result{Err: err}
				}
				break
			}
		}
		pending, cached = t.enqueue(ctx, table, pending), false
	}
	return results
}

// A dispatch is a valid event that has yet to be enqueued.
type dispatch struct {
	eventType      string
	dataBytes      int
	tail           []byte
	idempotencyKey string
	fingerprint    string
	result         *Result
}

func newDispatch(given Event, queued tasks.Event, result *Result) *dispatch {
	d := &dispatch{eventType: queued.Type, dataBytes: len(queued.Data), tail: queued.Encode(), idempotencyKey: given.IdempotencyKey, result: result}
	if d.idempotencyKey != "" {
		d.fingerprint = fingerprint(queued, given.Timestamp)
	}
	return d
}

// enqueue sets the results of the dispatches, and returns those that have to be
// tried again because the table is out of date.
func (t Tenant) enqueue(ctx context.Context, table *routeTable, pending []*dispatch) (stale []*dispatch) {
	fanouts := make([]queue.Fanout, len(pending))
	for i, d := range pending {
		fanouts[i] = d.plan(table, t.client.limits.FanoutBytes)
	}
	for i, enqueued := range t.client.store.Enqueue(ctx, t.id, table.revision, fanouts) {
		switch d := pending[i]; {
		case errors.Is(enqueued.Err, queue.ErrStaleRoutes):
			stale = append(stale, d)
		case enqueued.Err != nil:
			*d.result = Result{Err: enqueued.Err}
		case enqueued.Receipt != "":
			*d.result = d.repeat(enqueued.Receipt)
		}
	}
	return stale
}

// plan picks the recipients, and sets the result that holds if Redis agrees.
// A fan-out past the limit is planned with no tasks and no receipt: it may yet
// turn out to be a repeat, or to rest on an outdated table.
func (d *dispatch) plan(table *routeTable, maxBytes int) queue.Fanout {
	fanout := queue.Fanout{IdempotencyKey: d.idempotencyKey}
	deliveries, now := []Delivery{}, time.Now()
	for _, r := range table.routes {
		if matches(r.events, d.eventType) {
			id := newDeliveryID(now)
			deliveries = append(deliveries, Delivery{id, r.id})
			fanout.Tasks = append(fanout.Tasks, queue.NewTask{ID: id, Lane: r.lane, Head: r.head})
		}
	}
	if d.dataBytes*len(deliveries) > maxBytes {
		*d.result = Result{Err: errorf(ErrLimit, "%d bytes of data for each of %d matching registrations is past the limit of %d bytes in all (limits.fanout_bytes)",
			d.dataBytes, len(deliveries), maxBytes)}
		return queue.Fanout{IdempotencyKey: d.idempotencyKey}
	}
	*d.result = Result{Deliveries: deliveries}
	if len(deliveries) > 0 {
		fanout.Tail = d.tail
	}
	if d.idempotencyKey != "" {
		fanout.Receipt = d.receipt(deliveries)
	}
	return fanout
}
