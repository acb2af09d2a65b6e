package queue

import (
	"encoding/json"
	"time"
)

// Task is a delivery that a worker holds.
type Task struct {
	ID string
	// Registration is as it was when the task was taken. Its Record is "" if
	// there is none.
	Registration *Registration
	// Attempts counts those made since the dispatch, or the last replay.
	Attempts int
	// Crashes counts the workers that died while they held the task.
	Crashes  int
	Replayed bool

	msg    []byte
	event  sharedEvent
	holder string
	loop   *shardLoop
	weight int
}

// Payload returns the task's payload, or why it has none.
func (t *Task) Payload() ([]byte, error) {
	payload, err := payloadOf(t.msg)
	return joinEvent(payload, t.event.tail), err
}

// Verdict is what becomes of a task.
type Verdict string

// The verdicts, as lua/settle.lua knows them.
const (
	Done  Verdict = "done"
	Retry Verdict = "retry"
	Dead  Verdict = "dead"
	// Passed and Flunked end a test event, which is never tried again.
	Passed  Verdict = "passed"
	Flunked Verdict = "flunked"
	// redeemed is Done for a replay, whose record is kept.
	redeemed Verdict = "redeemed"
)

// Signal is what a failure says about the endpoint.
type Signal string

// The signals, as lua/health.lua knows them. The zero value says nothing.
const (
	Failing    Signal = "failing"
	Overloaded Signal = "overloaded" // it asked for fewer requests
	Stalled    Signal = "stalled"    // it timed out
	Gone       Signal = "gone"       // it is to be disabled
)

// Outcome is a handler's answer.
type Outcome struct {
	Verdict Verdict
	// History, unless it is zero, is added to the registration's.
	History Attempt

	// The rest is for Retry and Dead. A Retry with no Failure.Error leaves the
	// stored task exactly as it is.
	Failure     Failure
	MaxAttempts int
	Delay       time.Duration
	Signal      Signal
	// Story is the error that Asynq's UI shows. It has no other place for the
	// attempts or the host.
	Story string
}

// A settlement is an outcome as lua/settle.lua reads it.
type settlement struct {
	args []any
	size int
}

func (t *Task) settlement(o Outcome, historyAge time.Duration) settlement {
	now := time.Now()
	var history []byte
	if o.History != (Attempt{}) {
		history = o.History.encode(now.Add(historyAge))
	}
	verdict := o.Verdict
	if verdict == Done && t.Replayed {
		verdict = redeemed
	}
	args := []any{string(verdict), t.ID, t.holder, string(t.Registration.Lane), t.event.id, history}
	if verdict != Retry && verdict != Dead {
		return settlement{args, len(history)}
	}

	var msg []byte
	if o.Failure.Error != "" {
		payload, err := payloadOf(t.msg)
		if err != nil {
			payload = t.msg // kept, in a message that the UI can show
		}
		msg = message{
			id: t.ID, queue: t.loop.shard.queue, lastError: o.Story, failedAt: now,
			retried: o.Failure.Attempts, maxRetries: o.MaxAttempts,
		}.encode(payload)
	}
	args = append(args, msg, o.Failure.Attempts)
	if verdict == Retry {
		args = append(args, (o.Delay + time.Millisecond - 1).Milliseconds())
	} else {
		failure, _ := json.Marshal(o.Failure) // strings and numbers always encode
		args = append(args, failure)
	}
	args = append(args, string(o.Signal), o.Failure.Error, t.Registration.Revision)
	return settlement{args, len(history) + len(msg)}
}
