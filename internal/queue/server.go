package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hibiken/asynq"
)

// handshakeTimeout is how long Asynq gets to make its first dequeue.
const handshakeTimeout = 10 * time.Second

// startServer starts the asynq.Server that runs the consumer's handlers and
// lists the worker in the UI.
func startServer(c *Consumer) (stop func(), err error) {
	client := newSeam(c)
	queues := make(map[string]int)
	for _, name := range c.store.Queues() {
		queues[name] = 1
	}
	server := asynq.NewServerFromRedisClient(client, asynq.Config{
		Concurrency:       c.opts.Concurrency,
		Queues:            queues,
		StrictPriority:    true,             // or it shuffles them for each task
		TaskCheckInterval: time.Millisecond, // the dequeue itself blocks
		Logger:            asynqLogger{c.opts.Logger},
		LogLevel:          asynq.WarnLevel,
		// A task that Asynq cancels before it starts is handled all the same.
		ErrorHandler: asynq.ErrorHandlerFunc(func(_ context.Context, t *asynq.Task, _ error) { client.handle(t) }),
	})
	err = server.Start(asynq.HandlerFunc(func(_ context.Context, t *asynq.Task) error {
		client.handle(t)
		return nil
	}))
	if err != nil {
		return nil, err
	}
	stop = func() {
		close(c.taken)
		server.Shutdown()
	}
	select {
	case <-client.recognised:
		return stop, nil
	case <-time.After(handshakeTimeout):
		stop()
		return nil, errors.New("this build's version of Asynq dequeues in a way that Hookfleet does not know: use the version in Hookfleet's go.mod, or upgrade Hookfleet")
	}
}

// asynqLogger keeps Asynq's messages at debug level: all that can go wrong for
// it is Redis being away, which the consumer reports once.
type asynqLogger struct{ log *slog.Logger }

func (l asynqLogger) Debug(args ...any) { l.log.Debug("asynq: " + fmt.Sprint(args...)) }
func (l asynqLogger) Info(args ...any)  { l.Debug(args...) }
func (l asynqLogger) Warn(args ...any)  { l.Debug(args...) }
func (l asynqLogger) Error(args ...any) { l.Debug(args...) }
func (l asynqLogger) Fatal(args ...any) { l.Debug(args...) }
