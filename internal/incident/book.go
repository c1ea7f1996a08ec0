package incident

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store/gcs"
)

const incidentPrefix = "incidents/v1/"

// Book keeps one document for each table that has had an incident. The first table at a location has the document
// of that location, and a later one has a document of its own.
type Book struct{ *state.Bucket }

// ID is what finds a table's incident.
type ID struct{ Table, UUID string }

// Labels gives a listing what ticks, summaries and the command line need.
func (in Incident) Labels() (map[string]string, bool) {
	fields := map[string]string{"uuid": in.UUID, "name": plain.Clip(in.Name, 500)}
	if len(in.Faults) == 0 {
		fields["ended"] = in.Table
		return fields, len(in.Accepted)+len(in.Dismissed) == 0 && in.Unchecked == "" && in.Successor == ""
	}
	fields["table"] = in.Table
	if in.Told.Flooded {
		fields["summary"], fields["rule"] = floodOf(in.Told.Route, ""), in.Faults[0].Rule
		fields["writer"], fields["owner"] = plain.Clip(in.Writer, 200), in.Owner
	}
	return fields, false
}

func (b Book) load(ctx context.Context, name string) (Incident, error) {
	in, err := state.Load[Incident](ctx, b.Bucket, name)
	in.document = name
	if len(in.Faults) == 0 {
		in.End = nil
	}
	return in, err
}

// Get returns a table's incident, which has no faults if there is none. Without a uuid it is that of the newest
// table at the location. It makes one call to the bucket, unless several tables have had the location.
func (b Book) Get(ctx context.Context, id ID) (Incident, error) {
	in, err := b.load(ctx, incidentPrefix+state.Hash(id.Table)+".json")
	first, uuid := in.document, cmp.Or(id.UUID, in.Successor)
	if err == nil && uuid != "" && in.UUID != "" && !strings.EqualFold(uuid, in.UUID) {
		in, err = b.load(ctx, incidentPrefix+state.Hash(id.Table, strings.ToLower(uuid))+".json")
		in.first, in.UUID = first, uuid
	}
	in.Table = id.Table
	return in, err
}

// Update applies a step to an incident that Get or List has returned. The step may be run more than once.
func (b Book) Update(ctx context.Context, in Incident, step func(*Incident)) (Incident, error) {
	updated, err := state.Update(ctx, b.Bucket, in.document, func(stored *Incident) {
		table := stored.Table
		stored.Table = in.Table
		step(stored)
		if stored.blank() && stored.Unchecked == "" { // there is nothing to store
			stored.Table = table
		}
	})
	updated.Table, updated.document, updated.first = in.Table, in.document, in.first
	if err == nil && in.first != "" && len(in.Faults) == 0 && len(updated.Faults) > 0 {
		_, err = state.Update(ctx, b.Bucket, in.first, func(first *Incident) { first.Successor = in.UUID })
	}
	return updated, err
}

// unfinished lists the incidents that are open, or whose end has yet to be told.
func (b Book) unfinished(ctx context.Context) ([]gcs.Marker, error) {
	markers, err := b.Bucket.List(ctx, incidentPrefix)
	return slices.DeleteFunc(markers, func(m gcs.Marker) bool { return m.Fields["table"] == "" }), err
}

// List returns the open incidents, oldest first.
func (b Book) List(ctx context.Context) ([]Incident, error) {
	markers, err := b.unfinished(ctx)
	if err != nil {
		return nil, err
	}
	all, err := b.loadAll(ctx, markers)
	return slices.DeleteFunc(all, func(in Incident) bool { return !in.Open() }), err
}

// Find returns what is kept of the tables that have had a name or a location, whether or not an incident is open.
func (b Book) Find(ctx context.Context, target string) ([]Incident, error) {
	markers, err := b.Bucket.List(ctx, incidentPrefix)
	if err != nil {
		return nil, err
	}
	all, err := b.loadAll(ctx, slices.DeleteFunc(markers, func(m gcs.Marker) bool {
		_, named := m.Fields["name"] // older releases gave no such label
		return named && m.Fields["name"] != target && cmp.Or(m.Fields["table"], m.Fields["ended"]) != target
	}))
	return slices.DeleteFunc(all, func(in Incident) bool { return in.Table != target && in.Name != target }), err
}

func (b Book) loadAll(ctx context.Context, markers []gcs.Marker) ([]Incident, error) {
	all := make([]Incident, len(markers))
	var group errgroup.Group
	group.SetLimit(16)
	for i, m := range markers {
		group.Go(func() (err error) {
			all[i], err = b.load(ctx, m.Name)
			return err
		})
	}
	err := group.Wait()
	slices.SortFunc(all, func(a, b Incident) int { return cmp.Or(a.Opened.Compare(b.Opened), strings.Compare(a.Table, b.Table)) })
	return all, err
}
