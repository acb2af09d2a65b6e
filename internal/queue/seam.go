package queue

import (
	"bytes"
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// A seam is the Redis client that the asynq.Server sees. It answers the
// dequeue with what the loops have taken, and lets the heartbeat through.
//
// No other script of Asynq's reaches Redis: the loops do their work, without
// trimming the archive or charging an attempt for a crash. That holds for the
// scripts of a newer Asynq too, since the seam refuses whatever it does not know.
type seam struct {
	redis.UniversalClient
	consumer *Consumer

	// recognised is closed by the first dequeue.
	recognised chan struct{}
	recognise  func()

	mu      sync.Mutex
	tickets map[uint64]*Task
	issued  uint64
}

func newSeam(c *Consumer) *seam {
	s := &seam{UniversalClient: c.store.client, consumer: c, recognised: make(chan struct{}), tickets: make(map[uint64]*Task)}
	s.recognise = sync.OnceFunc(func() { close(s.recognised) })
	return s
}

func (s *seam) EvalSha(_ context.Context, _ string, keys []string, _ ...any) *redis.Cmd {
	if isHeartbeat(keys) {
		return redis.NewCmdResult(nil, redis.ErrNoScript) // asks for Eval, whose reply nobody needs
	}
	return s.answer(keys)
}

func (s *seam) Eval(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	if isHeartbeat(keys) {
		beat(func() { s.UniversalClient.Eval(ctx, script, keys, args...) })
	}
	return s.answer(keys)
}

func (s *seam) answer(keys []string) *redis.Cmd {
	switch {
	case len(keys) > 1 && strings.HasSuffix(keys[0], ":pending") && strings.HasSuffix(keys[1], ":paused"):
		return s.dequeue()
	case len(keys) == 1 && strings.HasSuffix(keys[0], ":lease"):
		return redis.NewCmdResult([]any{}, nil) // no lease has expired
	}
	return redis.NewCmdResult(int64(0), nil) // done; nothing to move
}

// dequeue gives Asynq a ticket in place of the task's payload, which its
// heartbeat would otherwise copy to Redis every five seconds.
func (s *seam) dequeue() *redis.Cmd {
	s.recognise()
	task, open := <-s.consumer.taken
	if !open {
		return redis.NewCmdResult(nil, redis.Nil)
	}
	s.mu.Lock()
	s.issued++
	number := s.issued
	s.tickets[number] = task
	s.mu.Unlock()

	lane := task.Registration.Lane
	ticket := append(append(make([]byte, 0, len(lane)+22), lane...), " #"...)
	ticket = strconv.AppendUint(ticket, number, 10)
	// Asynq's deadline is only shown: the handler keeps its own.
	msg := message{id: task.ID, queue: task.loop.shard.queue, timeout: s.consumer.opts.Timeout + leaseDuration}
	return redis.NewCmdResult(string(msg.encode(ticket)), nil)
}

var ticketText = regexp.MustCompile(`^([\w.~%+-]+:[\w.~%+-]+) #\d+$`)

// TicketLane reads what a worker lists in Asynq's UI in place of a payload.
func TicketLane(payload []byte) (Lane, bool) {
	match := ticketText.FindSubmatch(payload)
	if match == nil {
		return "", false
	}
	return Lane(match[1]), true
}

// shiftLength is how long a handler goes on to further tasks. Asynq's goroutines,
// context and bookkeeping for each one would slow a busy worker.
const shiftLength = time.Second

// handle runs the task that a ticket stands for, unless it has been run, and then
// those that come during its shift.
func (s *seam) handle(ticket *asynq.Task) {
	_, digits, _ := bytes.Cut(ticket.Payload(), []byte(" #"))
	number, _ := strconv.ParseUint(string(digits), 10, 64)
	s.mu.Lock()
	task := s.tickets[number]
	delete(s.tickets, number)
	s.mu.Unlock()
	shift := time.NewTimer(shiftLength)
	defer shift.Stop()
	for task != nil {
		s.consumer.finish(task, s.consumer.opts.Handle(task))
		select {
		case task = <-s.consumer.taken:
		case <-shift.C:
			return
		}
	}
}
