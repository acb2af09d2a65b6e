// Package worker delivers the webhooks that package producer queues.
//
// A [Worker] takes a task, checks the destination, signs, makes one POST and
// tells Redis what came of it. It keeps nothing of its own and never sleeps
// through a retry's delay, so any number can run, in an application or as
// cmd/worker, and any can be killed.
//
// [New] checks the settings and Redis. [Worker.Run] delivers until its context
// ends, then finishes the attempts in flight. [Worker.Ready] suits a readiness
// probe, and [Options.OnAttempt] feeds metrics.
package worker
