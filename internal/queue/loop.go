package queue

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	sweepInterval = time.Second

	firstBackoff, lastBackoff = 50 * time.Millisecond, time.Second

	// stopPatience is how long a stopping worker waits for Redis to take its
	// last results. Those that it cannot report are delivered again.
	stopPatience = 10 * time.Second
)

// A shardLoop is a worker's one conversation with a shard. Results that come in
// during a step go out together in the next, so batches grow with the load.
type shardLoop struct {
	consumer *Consumer
	shard    shard
	kicks    chan struct{}
	// wantsSlots asks for a kick when any slot is freed.
	wantsSlots atomic.Bool
	// outbid asks for one when a claim ends: other shards' steps held every slot.
	outbid atomic.Bool
	// fault is why the last step failed, or nil.
	fault atomic.Pointer[error]

	mu       sync.Mutex
	finished []settlement
	inFlight map[*Task]struct{}

	// Only run uses the rest.
	sequence, confirmed    int64
	nextSweep, nextRenewal time.Time
}

func (l *shardLoop) kick() {
	select {
	case l.kicks <- struct{}{}:
	default:
	}
}

// finish queues a task's result. It is kept until Redis has it.
func (l *shardLoop) finish(task *Task, s settlement) {
	l.mu.Lock()
	l.finished = append(l.finished, s)
	delete(l.inFlight, task)
	l.mu.Unlock()
	l.kick()
}

func (l *shardLoop) progress() (inFlight, unsettled int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.inFlight), len(l.finished)
}

// run steps until ctx ends, and then until the tasks in flight are settled.
func (l *shardLoop) run(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	stop, backoff := ctx.Done(), firstBackoff
	var giveUp time.Time
	for {
		wait, err := l.turn(context.WithoutCancel(ctx), ctx.Err() != nil)
		l.consumer.noteFault(l, err)
		kicks := l.kicks
		if err != nil {
			wait, backoff, kicks = backoff, min(2*backoff, lastBackoff), nil
		} else {
			backoff = firstBackoff
		}

		if inFlight, unsettled := l.progress(); ctx.Err() != nil && inFlight == 0 {
			switch {
			case unsettled == 0:
				return nil
			case err == nil:
				continue
			case giveUp.IsZero():
				giveUp = time.Now().Add(stopPatience)
			case time.Now().After(giveUp):
				return fmt.Errorf("%d finished attempts were not recorded, and will be made again: %w", unsettled, err)
			}
		}
		if wait <= 0 {
			continue
		}
		timer.Reset(wait)
		select {
		case <-kicks:
		case <-timer.C:
		case <-stop:
			stop = nil
		}
	}
}

// turn makes one step, and returns how long the next can wait.
func (l *shardLoop) turn(ctx context.Context, stopping bool) (time.Duration, error) {
	c := l.consumer
	select {
	case <-l.kicks: // this step answers it
	default:
	}
	if err := l.renewLeases(ctx); err != nil {
		return 0, err
	}
	l.sequence++
	req := stepRequest{
		sequence: l.sequence, confirmed: l.confirmed, settlements: l.nextSettlements(),
		sweep: !time.Now().Before(l.nextSweep), stopping: stopping,
	}
	// Set first, so that a slot freed during the step is not missed.
	l.wantsSlots.Store(!stopping)
	l.outbid.Store(!stopping)
	// A shard that does not answer must not hold the slots that the others need.
	probing := l.fault.Load() != nil
	if !stopping && !probing {
		req.want, req.free = c.slots.claim()
		l.outbid.Store(req.want == 0)
	}
	reply, err := l.step(ctx, req)

	used := 0
	for _, task := range reply.tasks {
		used += task.weight
	}
	c.slots.use(req.want, used)
	if used < req.want {
		c.kickWhere(func(other *shardLoop) bool { return other.outbid.Load() })
	}
	if err != nil {
		return 0, err
	}
	if wait := l.accept(req, reply); !probing {
		return wait, nil
	}
	return 0, nil
}

func (l *shardLoop) accept(req stepRequest, reply stepReply) (wait time.Duration) {
	c := l.consumer
	l.confirmed = req.sequence
	if !reply.backlog {
		l.wantsSlots.Store(false)
		l.outbid.Store(false)
	}

	l.mu.Lock()
	l.finished = slices.Delete(l.finished, 0, len(req.settlements))
	for _, task := range reply.tasks {
		l.inFlight[task] = struct{}{}
	}
	unsettled := len(l.finished)
	l.mu.Unlock()
	for _, task := range reply.tasks {
		c.taken <- task
	}

	if req.sweep && !reply.sweepAgain {
		l.nextSweep = time.Now().Add(sweepInterval)
	}
	if reply.notices {
		c.announce(l.shard)
	}
	if reply.again || unsettled > 0 {
		return 0
	}
	return min(reply.dueIn, time.Until(l.nextSweep))
}

// renewLeases keeps the tasks in flight from being taken for lost.
func (l *shardLoop) renewLeases(ctx context.Context) (err error) {
	if time.Now().Before(l.nextRenewal) {
		return nil
	}
	args := []any{int(leaseDuration.Seconds())}
	l.mu.Lock()
	for task := range l.inFlight {
		args = append(args, task.ID)
	}
	l.mu.Unlock()
	if len(args) > 1 {
		_, err = run(ctx, l.consumer.store, l.shard, renewScript, (*redis.Cmd).Int, args...)
	}
	if err == nil {
		l.nextRenewal = time.Now().Add(renewInterval)
	}
	return err
}

// nextSettlements returns as many results as one step should carry.
func (l *shardLoop) nextSettlements() []settlement {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, size := 0, 0
	for n < min(len(l.finished), maxStepTasks) && size < maxScriptBytes {
		size += l.finished[n].size
		n++
	}
	return l.finished[:n]
}
