// Package eventfile dispatches a stream of JSON Lines, in order and in bounded
// memory, and accounts for every line.
package eventfile

import (
	"cmp"
	"context"
	"io"

	"github.com/hookfleet/hookfleet/producer"
)

// chunksAhead is how far parsing may run ahead of Redis.
const chunksAhead = 4

// Dispatcher is a [producer.Tenant].
type Dispatcher interface {
	DispatchBatch(context.Context, []producer.Event) []producer.Result
}

// Batch is what became of some consecutive lines.
type Batch struct {
	// Lines has the line number of each of the Results.
	Lines   []int
	Results []producer.Result
	// Offset is how many bytes of the source had been read.
	Offset int
}

// Send dispatches the events of source, and shows observe each batch. A bad line
// does not hold back the others. The error is what stopped Send before the end:
// Redis, the source, ctx or observe. The account is true in any case.
//
// A read of the source that is under way can outlast the call.
func Send(ctx context.Context, to Dispatcher, source io.Reader, maxDataBytes int, observe func(Batch) error) (Account, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chunks := make(chan chunk, chunksAhead)
	var parseErr error
	go func() {
		defer close(chunks)
		parseErr = (&reader{source: source, chunks: chunks, stopped: ctx.Done()}).parse(maxDataBytes)
	}()

	var account Account
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case next, more := <-chunks:
			if !more {
				err := cmp.Or(ctx.Err(), parseErr)
				account.complete = err == nil
				return account, err
			}
			// An interruption lets the batch finish, so that its outcome is known.
			batch := dispatch(context.WithoutCancel(ctx), to, withWaiting(next, chunks))
			if err := cmp.Or(account.add(batch), observe(batch)); err != nil {
				return account, err
			}
		}
	}
	return account, ctx.Err()
}

// withWaiting adds the chunks that are ready, so that batches grow when Redis is
// the slower side.
func withWaiting(c chunk, chunks <-chan chunk) chunk {
	for range len(chunks) {
		next := <-chunks
		c = chunk{append(c.lines, next.lines...), next.offset}
	}
	return c
}

func dispatch(ctx context.Context, to Dispatcher, c chunk) Batch {
	events := make([]producer.Event, 0, len(c.lines))
	for _, l := range c.lines {
		if l.err == nil {
			events = append(events, l.event)
		}
	}
	results := to.DispatchBatch(ctx, events)

	batch := Batch{Lines: make([]int, len(c.lines)), Results: make([]producer.Result, len(c.lines)), Offset: c.offset}
	for i, l := range c.lines {
		batch.Lines[i], batch.Results[i].Err = l.number, l.err
		if l.err == nil {
			batch.Results[i], results = results[0], results[1:]
		}
	}
	return batch
}
