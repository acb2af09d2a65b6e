package queue

import (
	"slices"
	"strconv"
	"testing"

	"github.com/hookfleet/hookfleet/internal/expect"
)

func TestALaneThatWakesAloneGoesBeforeAWideFanout(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var wide []Lane
	for i := range 90 {
		wide = append(wide, NewLane("acme", strconv.Itoa(i)))
		r.register(wide[i], Terms{}, "")
	}
	expect.NoError(t, r.offer(sharedFanout(wide...)).Err)
	quietOne := r.enqueue(acmeLane, "x")
	taken := r.puppet().step()
	expect.Equal(t, "its place", slices.IndexFunc(taken, func(task *Task) bool { return task.ID == quietOne }), 0)
}
