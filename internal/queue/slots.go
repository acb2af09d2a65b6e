package queue

import "sync"

const (
	// A task takes one more slot for each slotBytes of its size, which bounds a
	// worker's memory and shares it as fairly as the slots.
	minSlotBytes   = 64 << 10
	minWorkerBytes = 32 << 20

	// maxStepTasks bounds what one step takes, and what it settles.
	maxStepTasks = 128
)

// slots are a worker's capacity, shared by the loops of all shards.
type slots struct {
	// reserve is how many are kept for lanes with little in flight.
	reserve   int
	slotBytes int
	// perStep leaves slots for the other shards while one's Redis hangs.
	perStep int

	mu      sync.Mutex
	free    int // negative while a large task overdraws
	claimed int // the part of free that steps under way may use
}

func newSlots(concurrency, shards int) *slots {
	return &slots{
		reserve:   concurrency / 4,
		slotBytes: max(minSlotBytes, minWorkerBytes/concurrency),
		perStep:   min(max(concurrency/shards, 1), maxStepTasks),
		free:      concurrency,
	}
}

// claim sets slots aside for a step. It also returns how many are free.
func (s *slots) claim() (claimed, free int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	claimed = max(min(s.free-s.claimed, s.perStep), 0)
	s.claimed += claimed
	return claimed, s.free
}

// use ends a claim, of which tasks took used.
func (s *slots) use(claimed, used int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claimed -= claimed
	s.free -= used
}

func (s *slots) release(n int) { s.use(0, -n) }

func (s *slots) weight(size int) int { return 1 + size/s.slotBytes }
