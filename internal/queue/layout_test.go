package queue

import (
	"bytes"
	"testing"
	"time"

	"github.com/hookfleet/hookfleet/internal/testenv"
)

func TestClusterQueuesSpreadOverTheSlots(t *testing.T) {
	t.Parallel()
	node := testenv.RealRedis(t, "--cluster-enabled", "yes", "--cluster-port", freePort(t)).Client()
	sixteenths := map[int64]string{}
	for _, sh := range newShards(len(clusterQueues)) {
		slot, err := node.ClusterKeySlot(t.Context(), sh.asynq).Result()
		must(t, err)
		equal(t, "slot of our own keys", node.ClusterKeySlot(t.Context(), sh.own+"lane:"+string(NewLane("{x}", "}"))).Val(), slot)
		sixteenths[slot/1024] = sh.queue
	}
	if len(sixteenths) != 16 {
		t.Errorf("the queues cover only these sixteenths of the slots: %v", sixteenths)
	}
}

func freePort(t *testing.T) string { return testenv.FreeAddr(t)[len("127.0.0.1:"):] }

func FuzzLane(f *testing.F) {
	f.Add("a:b", "{x}")
	f.Add("é %3A+*", "")
	f.Fuzz(func(t *testing.T, tenant, registration string) {
		gotTenant, gotRegistration := NewLane(tenant, registration).IDs()
		equal(t, "ids", [2]string{gotTenant, gotRegistration}, [2]string{tenant, registration})
	})
}

func FuzzPayloadOf(f *testing.F) {
	f.Add([]byte{}, "")
	f.Add([]byte{0x12, 0xff, 0xff, 0xff, 0xff, 0x0f}, "\xff")
	f.Add(message{id: "id", queue: "q", retried: 3}.encode([]byte("payload")), "HTTP 500")
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		if payload, err := payloadOf(data); err == nil && !bytes.Contains(data, payload) {
			t.Fatalf("%q is not in %q", payload, data)
		}
		payload, err := payloadOf(message{id: text, lastError: text, failedAt: time.Now()}.encode(data))
		must(t, err)
		equal(t, "payload", string(payload), string(data))
	})
}

func FuzzDecodeAttempt(f *testing.F) {
	f.Add(string(Attempt{DeliveryID: "id", Error: "{"}.encode(time.UnixMilli(2000))))
	f.Add("12")
	f.Fuzz(func(t *testing.T, entry string) {
		now := time.UnixMilli(1000)
		if attempt, ok := decodeAttempt(entry, now); ok {
			again, ok := decodeAttempt(string(attempt.encode(now)), now)
			equal(t, "readable", ok, true)
			equal(t, "attempt", again, attempt)
		}
	})
}
