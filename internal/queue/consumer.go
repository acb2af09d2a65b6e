package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/hookfleet/hookfleet/tasks"
)

// refreshInterval is how soon a worker notices an emptied or upgraded Redis.
const refreshInterval = 5 * time.Second

// ConsumerOptions are a worker's settings, already validated.
type ConsumerOptions struct {
	Concurrency int
	// Timeout is the longest that Handle takes.
	Timeout      time.Duration
	HistoryCount int
	HistoryAge   time.Duration
	// Retention and DisableAfter are 0 for never.
	Retention    time.Duration
	DisableAfter time.Duration

	// Handle makes one attempt. It must not panic.
	Handle func(*Task) Outcome
	// Notify, if set, is told of endpoints that fail or are disabled, at least
	// once, except for those of NotifyTenant.
	Notify       func(context.Context, Notice) error
	NotifyTenant string
	Logger       *slog.Logger
}

// Consumer takes tasks from every shard and runs them on an asynq.Server.
type Consumer struct {
	store *Store
	opts  ConsumerOptions
	id    string
	slots *slots
	loops []*shardLoop
	// taken carries tasks to Asynq's dequeue. Each has a slot, so it never fills.
	taken   chan *Task
	notices chan shard
	running atomic.Bool
	faults  atomic.Int32
}

// NewConsumer returns a consumer that can be run once.
func NewConsumer(store *Store, opts ConsumerOptions) *Consumer {
	c := &Consumer{
		store:   store,
		opts:    opts,
		id:      rand.Text()[:13],
		slots:   newSlots(opts.Concurrency, len(store.shards)),
		taken:   make(chan *Task, opts.Concurrency),
		notices: make(chan shard, len(store.shards)),
	}
	for _, sh := range store.shards {
		c.loops = append(c.loops, &shardLoop{consumer: c, shard: sh, kicks: make(chan struct{}, 1), inFlight: make(map[*Task]struct{})})
	}
	return c
}

// Run delivers until ctx ends, then finishes the tasks in flight. It outlasts
// any failure of Redis, and stops early only for data of a newer version.
func (c *Consumer) Run(ctx context.Context) error {
	stopServer, err := startServer(c)
	if err != nil {
		return err
	}
	defer stopServer()

	group, ctx := errgroup.WithContext(ctx)
	c.running.Store(true)
	context.AfterFunc(ctx, func() { c.running.Store(false) })
	for _, l := range c.loops {
		group.Go(func() error { return l.run(ctx) })
	}
	group.Go(func() error { return c.keepHouse(ctx) })
	var listener sync.WaitGroup
	listener.Go(func() { c.listen(ctx) })
	defer listener.Wait()
	return group.Wait()
}

// Ready returns why the consumer is not taking tasks from every shard, or nil.
func (c *Consumer) Ready() error {
	if !c.running.Load() {
		return errors.New("the worker is not running")
	}
	for _, l := range c.loops {
		if fault := l.fault.Load(); fault != nil {
			return *fault
		}
	}
	return nil
}

// listen wakes a shard's loop when it gets work. Without it the loop would
// still find the work at its next sweep.
func (c *Consumer) listen(ctx context.Context) {
	subscription := c.store.client.Subscribe(ctx, wakeChannel)
	defer subscription.Close()
	messages := subscription.ChannelWithSubscriptions()
	for {
		select {
		case <-ctx.Done():
			return
		case received, open := <-messages:
			if !open {
				return // the client was closed
			}
			// Anything else is a new subscription, before which a call may have been missed.
			call, isCall := received.(*redis.Message)
			c.kickWhere(func(l *shardLoop) bool { return !isCall || l.shard.asynq == call.Payload })
		}
	}
}

func (c *Consumer) keepHouse(ctx context.Context) error {
	ticker := time.NewTicker(refreshInterval)
	defer ticker.Stop()
	for {
		// Other errors are Redis's: the loops report those, and the work recurs.
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := c.store.Refresh(ctx); errors.Is(err, tasks.ErrNewerVersion) {
				return err
			}
		case sh := <-c.notices:
			if err := c.store.drainNotices(ctx, sh, c.opts.Notify); err != nil {
				c.opts.Logger.DebugContext(ctx, "notices must wait", "error", err)
			}
		}
	}
}

func (c *Consumer) announce(sh shard) {
	if c.opts.Notify != nil {
		select {
		case c.notices <- sh:
		default:
		}
	}
}

// finish takes a task's outcome, and offers its slots to every shard.
func (c *Consumer) finish(task *Task, outcome Outcome) {
	settled := task.settlement(outcome, c.opts.HistoryAge)
	c.slots.release(task.weight)
	task.loop.finish(task, settled)
	if len(c.loops) > 1 {
		c.kickWhere(func(l *shardLoop) bool { return l.wantsSlots.Load() })
	}
}

// kickWhere starts at a random loop, so that no shard is always first.
func (c *Consumer) kickWhere(wanted func(*shardLoop) bool) {
	first := mathrand.N(len(c.loops))
	for i := range c.loops {
		if l := c.loops[(first+i)%len(c.loops)]; wanted(l) {
			l.kick()
		}
	}
}

// noteFault logs when the first shard fails and when the last recovers.
func (c *Consumer) noteFault(l *shardLoop, err error) {
	if err != nil {
		if l.fault.Swap(&err) == nil && c.faults.Add(1) == 1 {
			c.opts.Logger.Error("waiting for Redis", "error", err)
		}
	} else if l.fault.Swap(nil) != nil && c.faults.Add(-1) == 0 {
		c.opts.Logger.Info("Redis is back")
	}
}
