package egress

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

const idleTimeout = 90 * time.Second

// A pool keeps idle connections, and closes the oldest when it has too many.
type pool struct {
	capacity int

	mu       sync.Mutex
	byOrigin map[origin][]*conn // the newest last
	byAge    list.List          // of *conn, the oldest first
	reaper   *time.Timer        // set while any are kept
}

// get returns the newest sound connection to an origin, or nil.
func (p *pool) get(to origin) *conn {
	for {
		p.mu.Lock()
		idle := p.byOrigin[to]
		if len(idle) == 0 {
			p.mu.Unlock()
			return nil
		}
		c := idle[len(idle)-1]
		p.remove(c, len(idle)-1)
		p.mu.Unlock()
		if c.quiet() {
			return c
		}
		c.close()
	}
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idleSince, c.place = time.Now(), p.byAge.PushBack(c)
	p.byOrigin[c.origin] = append(p.byOrigin[c.origin], c)
	p.closeWhile(func(*conn) bool { return p.byAge.Len() > p.capacity })
	if p.reaper == nil {
		p.reaper = time.AfterFunc(idleTimeout, func() { p.closeIdleFor(idleTimeout) })
	}
}

func (p *pool) closeIdleFor(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeWhile(func(oldest *conn) bool { return time.Since(oldest.idleSince) >= d })
	if p.byAge.Len() > 0 {
		p.reaper.Reset(idleTimeout / 4)
	} else if p.reaper != nil {
		p.reaper.Stop()
		p.reaper = nil
	}
}

func (p *pool) closeWhile(unwanted func(oldest *conn) bool) {
	for p.byAge.Len() > 0 {
		oldest, _ := p.byAge.Front().Value.(*conn)
		if !unwanted(oldest) {
			return
		}
		p.remove(oldest, 0)
		oldest.close()
	}
}

// remove takes out the connection that is at an index among its origin's.
func (p *pool) remove(c *conn, index int) {
	p.byAge.Remove(c.place)
	if rest := slices.Delete(p.byOrigin[c.origin], index, index+1); len(rest) > 0 {
		p.byOrigin[c.origin] = rest
	} else {
		delete(p.byOrigin, c.origin)
	}
}
