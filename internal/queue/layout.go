package queue

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The keys of a shard, whose queue is Q. T is an escaped tenant id, and L is a
// lane: T, a colon, and an escaped registration id.
//
// Under asynq:{Q}: they are Asynq's:
//
//	t:ID       hash: Asynq's msg and state; our lane, event, attempts,
//	           crashes, failure, failed_us and replayed
//	scheduled  tasks that wait in a lane      retry      tasks that wait for a time
//	active     tasks that a worker holds      lease      when each of those is lost
//	archived   dead letters                   completed  replayed and delivered
//	pending    only what Asynq's own tools put there
//
// Under hookfleet:{Q}: they are ours:
//
//	reg:L                    hash: a registration, its limits and its health
//	all:T, active:T          a tenant's lanes, in order
//	routes:T                 hash: what dispatch needs of the active ones
//	event:ID                 hash: an event that many tasks share (shared.go)
//	lane:L                   list: ids of the waiting tasks
//	ready, ready:T, timers   who is next (lua/gate.lua)
//	busy, holders            requests in flight, and who holds each task
//	dead:T, dead:L           dead letters by time of failure; dead-lanes lists L
//	replayed:T, replayed:L   the same for replayed ones
//	history:L                list: recent attempts; long-histories lists those worth trimming
//	idem:T:KEY               an idempotency record
//	notices                  what operators have yet to be told
//	hungry, room, sweep, sender:*, worker:*, answer:*, test:*   short-lived state
const (
	metaKey        = "hookfleet:meta"
	wakeChannel    = "hookfleet:wake"
	asynqQueuesKey = "asynq:queues"
)

// clusterQueues are numbered so that one hashes into each sixteenth of
// Cluster's slots. They are part of the stored format.
var clusterQueues = [...]int{3, 41, 12, 27, 2, 40, 13, 26, 1, 43, 10, 29, 4, 42, 11, 28}

// A shard is one Asynq queue and the keys that share its hash tag. All of a
// tenant's data is in one shard, so one script can change any of it.
type shard struct {
	queue string
	asynq string // key prefix
	own   string // key prefix
}

func newShard(queue string) shard {
	return shard{queue, "asynq:{" + queue + "}:", "hookfleet:{" + queue + "}:"}
}

func newShards(count int) []shard {
	if count == 1 {
		return []shard{newShard("hookfleet")}
	}
	shards := make([]shard, len(clusterQueues))
	for i, n := range clusterQueues {
		shards[i] = newShard(fmt.Sprintf("hookfleet-%d", n))
	}
	return shards
}

// shardCountFor is the count for an empty Redis. Afterwards the stored one holds.
func shardCountFor(client redis.UniversalClient) int {
	if _, clustered := client.(*redis.ClusterClient); clustered {
		return len(clusterQueues)
	}
	return 1
}

func (s shard) task(id string) string { return s.asynq + "t:" + id }

func (s *Store) shardOf(tenant string) shard {
	return s.shards[crc32.ChecksumIEEE([]byte(tenant))%uint32(len(s.shards))]
}

func (s *Store) shardNamed(queue string) (shard, error) {
	for _, sh := range s.shards {
		if sh.queue == queue {
			return sh, nil
		}
	}
	return shard{}, fmt.Errorf("queue %q: %w", queue, ErrNotFound)
}

// escape leaves no colon or brace, so no id can reach another's keys.
func escape(id string) string { return url.QueryEscape(id) }

// A Lane names a registration, and the line in which its tasks wait.
type Lane string

// NewLane returns the lane of a tenant's registration.
func NewLane(tenant, registration string) Lane {
	return Lane(escape(tenant) + ":" + escape(registration))
}

// IDs returns the tenant's id and the registration's.
func (l Lane) IDs() (tenant, registration string) {
	tenant, registration, _ = strings.Cut(string(l), ":")
	tenant, _ = url.QueryUnescape(tenant)
	registration, _ = url.QueryUnescape(registration)
	return tenant, registration
}
