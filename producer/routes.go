package producer

import (
	"context"
	"maps"
	"slices"

	"github.com/hookfleet/hookfleet/internal/queue"
	"github.com/hookfleet/hookfleet/internal/registry"
	"github.com/hookfleet/hookfleet/tasks"
)

// A routeTable is a tenant's active registrations at one revision. It may be
// out of date: the enqueue checks the revision in the same step as it writes.
type routeTable struct {
	revision string
	routes   []route
}

type route struct {
	id     string
	lane   queue.Lane
	events []string
	// head starts the payload of each of the registration's tasks.
	head []byte
}

func newRoute(lane queue.Lane, stored registry.Route) route {
	tenant, id := lane.IDs()
	return route{id, lane, stored.Events, tasks.Recipient{TenantID: tenant, RegistrationID: id, Host: stored.Host}.Encode()}
}

func (t Tenant) loadRoutes(ctx context.Context) (*routeTable, error) {
	stored, revision, err := t.client.store.Routes(ctx, t.id)
	if err != nil {
		return nil, err
	}
	table := &routeTable{revision, make([]route, 0, len(stored))}
	for _, lane := range slices.Sorted(maps.Keys(stored)) {
		parsed, err := registry.ParseRoute(stored[lane])
		if err != nil {
			return nil, err
		}
		table.routes = append(table.routes, newRoute(lane, parsed))
	}
	t.client.routes.Add(t.id, table)
	return table, nil
}
