package gate

import (
	"net/http"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
)

var errStale = &limit.Error{Cause: limit.Gone, Detail: "it did not follow on from the table as the catalog showed it just before"}

// stale reports whether the change was made for another state of the table than the loaded one, so that it
// cannot be judged. Either the writer has lost a race, or the load lags.
func (c *change) stale() bool {
	switch {
	case c.current == nil:
		return false
	case c.kind == register:
		return !c.Overwrite
	case slices.ContainsFunc(c.Updates, c.landed):
		// The request is sent again, as its answer was lost. Only the catalog may answer it, since a writer that is
		// refused removes the commit's files. Whatever else it would change is still judged.
		return false
	}
	return slices.ContainsFunc(c.Requirements, func(r iceberg.Requirement) bool { return r.Fails(c.current) }) ||
		slices.ContainsFunc(c.Updates, func(u iceberg.Update) bool { return u.Snapshot != nil && c.current.Snapshot(u.Snapshot.ID) != nil })
}

// landed reports whether an update adds a snapshot that the table has already.
func (c *change) landed(u iceberg.Update) bool {
	if c.current == nil || u.Snapshot == nil {
		return false
	}
	known := c.current.Snapshot(u.Snapshot.ID)
	return known != nil && known.ManifestList == u.Snapshot.ManifestList
}

// mayLag reports whether the writer seems to know more of the table than the load has shown.
func (c *change) mayLag() bool {
	if c.current == nil {
		return c.denial != nil && c.denial.status == http.StatusNotFound
	}
	if c.stale() {
		return true
	}
	after, err := c.current.Apply(c.Updates)
	return err != nil || slices.ContainsFunc(c.Updates, func(u iceberg.Update) bool {
		return u.Snapshot != nil && u.Snapshot.SchemaID != nil && after.Schema(*u.Snapshot.SchemaID) == nil
	})
}
