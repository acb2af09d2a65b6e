package queue

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// A task outlives its worker by the length of a lease.
const leaseDuration, renewInterval = 30 * time.Second, 5 * time.Second

// A stepRequest and a stepReply are the two ends of lua/step.lua.
type stepRequest struct {
	sequence, confirmed int64
	sweep, stopping     bool
	want, free          int
	settlements         []settlement
}

type stepReply struct {
	// dueIn is the time until a retry or a rate-limited lane is due.
	dueIn time.Duration
	// again and sweepAgain report work that the step had to leave.
	again, sweepAgain bool
	// backlog reports lanes that wait only for a slot.
	backlog bool
	notices bool
	tasks   []*Task
}

func (l *shardLoop) step(ctx context.Context, req stepRequest) (stepReply, error) {
	c := l.consumer
	notifyTenant := ""
	if c.opts.Notify != nil {
		notifyTenant = escape(c.opts.NotifyTenant)
	}
	args := make([]any, 0, 19+6*len(req.settlements))
	args = append(args,
		c.id, req.sequence, req.confirmed, req.sweep, req.stopping, int(leaseDuration.Seconds()),
		req.want, req.free, c.opts.Concurrency, c.slots.reserve, c.slots.slotBytes,
		time.Now().UTC().Format(time.DateOnly), c.opts.HistoryCount, c.opts.HistoryAge.Milliseconds(),
		c.opts.Retention.Seconds(), c.opts.DisableAfter.Milliseconds(), c.opts.DisableAfter.String(), notifyTenant,
		len(req.settlements))
	for _, s := range req.settlements {
		args = append(args, s.args...)
	}
	values, err := run(ctx, c.store, l.shard, stepScript, (*redis.Cmd).Slice, args...)
	if err != nil {
		return stepReply{}, err
	}
	return l.readReply(values, c.id+":"+strconv.FormatInt(req.sequence, 10))
}

func (l *shardLoop) readReply(values []any, holder string) (stepReply, error) {
	r := &replyReader{values: values}
	reply := stepReply{
		dueIn:      time.Duration(next[int64](r)) * time.Millisecond,
		again:      next[int64](r) == 1,
		sweepAgain: next[int64](r) == 1,
		backlog:    next[int64](r) == 1,
		notices:    next[int64](r) == 1,
	}
	stored, groups := next[[]any](r), next[[]any](r)
	events := []sharedEvent{{}} // a task refers to them from 1
	for r.values = stored; len(r.values) > 0; {
		events = append(events, sharedEvent{next[string](r), next[string](r)})
	}
	for _, group := range groups {
		r.values, _ = group.([]any)
		reg := &Registration{Lane: Lane(next[string](r)), Record: next[string](r), Revision: next[string](r), Disabled: next[string](r)}
		for len(r.values) > 0 {
			task := &Task{
				ID: next[string](r), msg: []byte(next[string](r)), event: events[next[int64](r)],
				Attempts: int(next[int64](r)), Crashes: int(next[int64](r)), Replayed: next[int64](r) == 1,
				Registration: reg, holder: holder, loop: l,
			}
			task.weight = l.consumer.slots.weight(len(task.msg) + len(task.event.tail))
			reply.tasks = append(reply.tasks, task)
		}
	}
	if r.malformed {
		return stepReply{}, errors.New("the reply from Redis is not what the worker's script returns")
	}
	return reply, nil
}

// A replyReader walks the mixed values that a script returns.
type replyReader struct {
	values    []any
	malformed bool
}

func next[T any](r *replyReader) (value T) {
	ok := len(r.values) > 0
	if ok {
		value, ok = r.values[0].(T)
		r.values = r.values[1:]
	}
	r.malformed = r.malformed || !ok
	return value
}
