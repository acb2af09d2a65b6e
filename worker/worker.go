package worker

import (
	"context"
	"errors"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/redis/go-redis/v9"

	"github.com/hookfleet/hookfleet/egress"
	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/internal/registry"
)

// cachedEndpoints bounds the decrypted registrations in memory. A miss costs a
// decryption, not a round trip.
const cachedEndpoints = 2048

// Worker delivers webhooks. Its methods are safe for concurrent use.
type Worker struct {
	opts      Options
	vault     *registry.Vault
	client    *egress.Client
	consumer  *queue.Consumer
	endpoints *lru.Cache[queue.Lane, *endpoint]
	log       *attemptLog
	started   atomic.Bool
}

// New returns a worker on a connection to Redis that it neither changes nor
// closes. It fails if a setting is bad, or if Redis cannot be reached, may evict
// deliveries, or holds data under another encryption key.
func New(ctx context.Context, rdb redis.UniversalClient, opts Options) (*Worker, error) {
	opts, optsErr := opts.withDefaults()
	vault, keyErr := registry.NewVault(opts.EncryptionKey)
	if err := errors.Join(optsErr, keyErr); err != nil {
		return nil, err
	}
	client, err := egress.NewClient(opts.Egress)
	if err != nil {
		return nil, err
	}
	store, err := queue.Open(ctx, rdb, opts.Logger)
	if err != nil {
		return nil, err
	}
	if err := vault.Claim(ctx, store); err != nil {
		return nil, err
	}
	notify, err := newNotifier(ctx, rdb, opts.NotifyTenant)
	if err != nil {
		return nil, err
	}
	endpoints, err := lru.New[queue.Lane, *endpoint](cachedEndpoints)
	if err != nil {
		return nil, err
	}

	w := &Worker{opts: opts, vault: vault, client: client, endpoints: endpoints, log: newAttemptLog(opts.Logger)}
	w.consumer = queue.NewConsumer(store, queue.ConsumerOptions{
		Concurrency: opts.Concurrency, Timeout: opts.Timeout,
		HistoryCount: opts.HistoryAttempts, HistoryAge: opts.HistoryAge,
		Retention: opts.DeadLetterRetention, DisableAfter: opts.DisableAfter,
		Handle: w.handle, Notify: notify, NotifyTenant: opts.NotifyTenant, Logger: opts.Logger,
	})
	return w, nil
}

// Run delivers until ctx ends. It then takes nothing new, finishes the attempts
// in flight, which takes at most [Options.Timeout], and returns nil.
//
// While Redis is away it waits, and carries on by itself. It returns an error if
// it had to stop before Redis could record its last attempts, or if a newer
// version has taken over the data. A worker runs once.
func (w *Worker) Run(ctx context.Context) error {
	if w.started.Swap(true) {
		return errors.New("this worker has been run: make another with New")
	}
	defer w.client.Close()
	return w.consumer.Run(ctx)
}

// Ready returns nil while the worker is running and Redis answers it, and
// otherwise why not. It does no I/O.
func (w *Worker) Ready() error { return w.consumer.Ready() }
