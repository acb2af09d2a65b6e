// Package queue is the only code that knows what Hookfleet keeps in Redis, and
// how Asynq keeps its tasks there.
//
// Every delivery is an Asynq task in one of Asynq's states, so its Inspector
// and web UI show all of them. The moves between states are made by the scripts
// in lua/, because Asynq's own cannot be fair between tenants, and trim the
// archive. A [Store] is the producer's side of them. A [Consumer] is the
// worker's: it runs an asynq.Server and answers its dequeues from those scripts.
//
// docs/architecture.md describes the design; layout.go lists the keys.
package queue
