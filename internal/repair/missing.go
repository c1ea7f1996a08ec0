package repair

import (
	"errors"
	"io/fs"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/store"
)

// dropMissing takes out a data file that is certainly absent, and that the store cannot restore.
func (d *draft) dropMissing(m *Fix) error {
	location := d.Locator.Locate(m.Path)
	_, err := d.Store.Open(d.ctx, location)
	if err == nil {
		return errStale
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return store.Failure(err)
	}
	generation, err := d.job.files.Restorable(d.ctx, location)
	if err != nil {
		return doubtf("it is not known whether the file can be restored: %v", err)
	}
	if generation != "" {
		return doubtf("the bucket still has generation %s of it, which can be restored", generation)
	}
	m.did("take out the data file, whose rows are lost")
	d.dropped[m.Path], d.changed = true, true
	return d.eachRecord(m.Path, func(e *iceberg.Entry, _ *iceberg.Record) error { return d.takeOut(e) })
}
