package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Why Register stored nothing.
var (
	ErrChanged = errors.New("the registration has changed since it was read")
	ErrTooMany = errors.New("too many active registrations")
)

// Registration is a stored registration, whose Record is opaque here.
type Registration struct {
	Lane   Lane
	Record string
	// Revision changes with every write. It is "" for one not yet stored.
	Revision string
	// Disabled is why the registration is inactive, or "" if it is active.
	Disabled   string
	DisabledAt time.Time
}

// Terms are what the scripts need to know of a registration.
type Terms struct {
	// Route is handed to dispatchers while the registration is active.
	Route       string
	MaxInFlight int
	// Interval is the least time between two requests.
	Interval time.Duration
	// Moved says that the URL has changed, so what was learnt of the old one is void.
	Moved bool
}

// Register stores reg if the stored one still has reg's revision, and if that
// leaves its tenant with no more than maxActive.
func (s *Store) Register(ctx context.Context, reg Registration, terms Terms, maxActive int) error {
	tenant, _ := reg.Lane.IDs()
	status, err := run(ctx, s, s.shardOf(tenant), registerScript, (*redis.Cmd).Text,
		string(reg.Lane), reg.Revision, rand.Text(), maxActive,
		reg.Record, terms.Route, reg.Disabled, reg.DisabledAt.UnixMilli(),
		terms.MaxInFlight, float64(terms.Interval)/float64(time.Microsecond), terms.Moved)
	switch status {
	case "changed":
		return ErrChanged
	case "limit":
		return ErrTooMany
	}
	return err
}

// Registration reads one registration, or returns ErrNotFound.
func (s *Store) Registration(ctx context.Context, lane Lane) (Registration, error) {
	tenant, _ := lane.IDs()
	found, err := s.readRegistrations(ctx, s.shardOf(tenant), []string{string(lane)})
	if err != nil {
		return Registration{}, err
	}
	if len(found) == 0 {
		return Registration{}, ErrNotFound
	}
	return found[0], nil
}

// Registrations reads up to limit of a tenant's registrations, in the order of
// their lanes, starting after the given one.
func (s *Store) Registrations(ctx context.Context, tenant string, inactiveToo bool, after Lane, limit int) ([]Registration, error) {
	sh, index := s.shardOf(tenant), "active:"
	if inactiveToo {
		index = "all:"
	}
	lanes, err := s.rangeByName(ctx, sh.own+index+escape(tenant), "("+string(after), "+", limit)
	if err != nil {
		return nil, err
	}
	return s.readRegistrations(ctx, sh, lanes)
}

func (s *Store) rangeByName(ctx context.Context, key, from, to string, limit int) ([]string, error) {
	return within(ctx, func(ctx context.Context) ([]string, error) {
		return s.client.ZRangeArgs(ctx, redis.ZRangeArgs{Key: key, Start: from, Stop: to, ByLex: true, Count: int64(limit)}).Result()
	})
}

func (s *Store) readRegistrations(ctx context.Context, sh shard, lanes []string) ([]Registration, error) {
	replies := make([]*redis.SliceCmd, len(lanes))
	err := s.pipelined(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		for i, lane := range lanes {
			replies[i] = pipe.HMGet(ctx, sh.own+"reg:"+lane, "record", "revision", "disabled", "disabled_ms")
		}
	})
	if err != nil {
		return nil, err
	}
	found := make([]Registration, 0, len(lanes))
	for i, reply := range replies {
		fields := texts(reply)
		reg := Registration{Lane: Lane(lanes[i]), Record: fields[0], Revision: fields[1], Disabled: fields[2]}
		if reg.Disabled != "" {
			ms, _ := strconv.ParseInt(fields[3], 10, 64)
			reg.DisabledAt = time.UnixMilli(ms).UTC()
		}
		if reg.Record != "" {
			found = append(found, reg)
		}
	}
	return found, nil
}

// Routes returns the Route of each of a tenant's active registrations, and the
// revision that Enqueue checks them by.
func (s *Store) Routes(ctx context.Context, tenant string) (routes map[Lane]string, revision string, err error) {
	pairs, err := run(ctx, s, s.shardOf(tenant), routesScript, (*redis.Cmd).StringSlice, escape(tenant))
	routes = make(map[Lane]string, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i] == ":revision" {
			revision = pairs[i+1]
		} else {
			routes[Lane(pairs[i])] = pairs[i+1]
		}
	}
	return routes, revision, err
}
