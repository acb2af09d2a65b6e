// Package hookfleet is the root of Hookfleet, which delivers an application's
// events to its customers' endpoints as signed webhooks, through Asynq and
// Redis. It exports nothing. Import the package for your side:
//
//   - [github.com/hookfleet/hookfleet/producer] registers endpoints, dispatches
//     events and replays dead letters.
//   - [github.com/hookfleet/hookfleet/worker] delivers, inside your own process
//     if you prefer that to the worker program.
//   - [github.com/hookfleet/hookfleet/receiver] verifies a webhook and
//     processes it once.
//
// They build on signing (keys and signatures), egress (which destinations are
// allowed) and tasks (what travels through the queue).
package hookfleet
