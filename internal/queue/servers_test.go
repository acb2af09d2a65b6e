package queue

import (
	"errors"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/hookfleet/hookfleet/internal/testenv"
)

func TestAnEvictingRedisIsRefused(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.RealRedis(t).Client())
	must(t, r.client.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
	_, err := Open(t.Context(), r.client, quiet)
	equal(t, "Open refuses", errors.Is(err, ErrEvicting), true)
	equal(t, "a store that was open", r.offer(fanout(acmeLane, "x")).Err, ErrEvicting)
}

func TestEventsAreRefusedBeforeRedisIsFull(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.RealRedis(t, "--maxmemory", "16mb").Client())
	payload, accepted := strings.Repeat("x", 20_000), 0
	for r.offer(fanout(acmeLane, payload)).Err == nil {
		accepted++
	}
	memory, err := r.Memory(t.Context())
	must(t, err)
	if memory.Used < 12<<20 || memory.Used > 14<<20 {
		t.Errorf("refused at %d bytes of 16 MiB", memory.Used)
	}
	equal(t, "queue", r.stats(), Stats{Waiting: accepted})
	equal(t, "a large fan-out", r.offer(largeFanout()).Err, ErrFull)
}

func largeFanout() Fanout {
	f := fanout(acmeLane, strings.Repeat("x", 1<<20))
	for range 2 {
		f.Tasks = append(f.Tasks, fanout(acmeLane, "").Tasks...)
	}
	return f
}

func TestALargeFanoutIsStaged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	f := largeFanout()
	must(t, r.offer(f).Err)
	for _, task := range f.Tasks {
		equal(t, "time to live", r.client.TTL(t.Context(), r.task(task.ID)).Val(), -1)
	}
	equal(t, "queue", r.stats(), Stats{Waiting: 3})
	r.checkInvariants()
}

func TestAFullRedisIsStillWorked(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.RealRedis(t).Client())
	id := r.enqueue(acmeLane, "x")
	must(t, r.client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	equal(t, "enqueue", r.offer(fanout(acmeLane, "x")).Err, ErrFull)
	_, err := Open(t.Context(), r.client, quiet)
	must(t, err)

	worker := r.puppet()
	task := worker.takeOne()
	first := r.client.ZScore(t.Context(), r.asynq+"lease", id).Val()
	testenv.Eventually(t, "the lease to be renewed", func() bool {
		newSeam(worker.Consumer).ZAddXX(t.Context(), r.asynq+"lease", redis.Z{Member: id})
		return r.client.ZScore(t.Context(), r.asynq+"lease", id).Val() > first
	})
	worker.settle(task, failed(Dead, 1, "HTTP 400"))
	_, err = r.Recover(t.Context(), Purge, "acme", id)
	must(t, err)
	equal(t, "queue", r.stats(), Stats{})
}

func TestNothingIsAcceptedThatASilentReplicaLacks(t *testing.T) {
	t.Parallel()
	for name, launch := range map[string]func(testenv.TB, ...string) *testenv.Server{"redis": testenv.RealRedis, "valkey": testenv.Valkey} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			master := launch(t, "--repl-diskless-sync", "no")
			host, port, _ := strings.Cut(master.Addr, ":")
			replica, r := launch(t, "--replicaof", host, port), rigOn(t, master.Client())
			testenv.Eventually(t, "the replica", func() bool { return master.Client().Wait(t.Context(), 1, 100e6).Val() == 1 })
			f := fanout(acmeLane, "x")
			f.IdempotencyKey, f.Receipt = "key", []byte("receipt")

			replica.Pause()
			for _, call := range []string{"the first call", "its repeat"} {
				equal(t, call+" is refused", errors.Is(r.offer(f).Err, ErrUnavailable), true)
			}
			replica.Resume()
			testenv.Eventually(t, "the repeat to be accepted", func() bool { return r.offer(f) == Enqueued{Receipt: "receipt"} })
			equal(t, "tasks on the replica", replica.Client().ZCard(t.Context(), r.asynq+"scheduled").Val(), 1)
		})
	}
}
