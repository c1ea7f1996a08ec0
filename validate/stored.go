package validate

import (
	"context"
	"errors"
	"path"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/rules"
)

// Table reads a metadata file, and checks the whole table.
func Table(ctx context.Context, files store.Store, metadata Object, opts Options) Result {
	return CheckFile(ctx, files, Change{Step: Whole, File: metadata}, opts)
}

// CheckFile is Check for a Change whose states have yet to be read from its File, within the check's memory.
// The result is Skip if that is not a table's metadata. Of a Stored commit whose previous file cannot be had, it
// checks the newest snapshot.
func CheckFile(ctx context.Context, files store.Store, change Change, opts Options) Result {
	c := newCheck(ctx, files, change, opts)
	defer c.budget.Release()
	m, err := c.readMetadata()
	switch {
	case limit.Is(err):
		c.total.miss("the metadata file", err)
	case m.Present["view-uuid"]:
		return c.result.skipped("it describes a view")
	case m.FormatVersion > iceberg.NewestVersion || err == nil && m.IsTable():
		c.change.After = m
		c.open(m)
		if change.Step == Whole || c.readPrevious() {
			return c.run()
		}
	case err != nil && (m.IsTable() || iceberg.Version(path.Base(change.File.URI)) >= 0):
		c.open(m)
		c.total.add(change.File.URI, rules.OnDamaged.Judge(&rules.Damaged{What: "metadata file", Err: err}))
	case errors.Is(err, iceberg.ErrNotJSON):
		c.total.miss("the metadata file", limit.Unsupportedf("nothing says that this is a table's metadata, and %v", err))
	default:
		c.result.Kind = KindOther
		return c.result.skipped("it is not an Iceberg table's metadata")
	}
	return c.conclude()
}

// readMetadata waits for the memory that the metadata will hold before it takes any, so that checks
// which wait for one another hold next to nothing.
func (c *check) readMetadata() (m *iceberg.Metadata, err error) {
	var stored []byte
	size := min(c.change.File.Size, limit.MetadataBytes)
	if err := c.budget.Reserve(size); err != nil {
		return nil, err
	}
	err = ranged.Read(c.ctx, c.change.File, c.Deadline, func(in *ranged.File) (err error) {
		stored, err = iceberg.ReadStored(in)
		return err
	})
	if err != nil {
		return nil, store.Failure(err)
	}
	if err := c.budget.Reserve(max(0, iceberg.TextBytes(stored)-size)); err != nil {
		return nil, err
	}
	err = ranged.ReadHeld(c.ctx, stored, c.Deadline, func(in *ranged.File) (err error) {
		m, err = iceberg.ReadMetadata(in)
		return err
	})
	return m, err
}

// readPrevious sets the Change's Before, and reports whether the check can go on.
func (c *check) readPrevious() bool {
	file, previous := c.change.File, c.Previous()
	if previous == "" || iceberg.BaseName(previous) == iceberg.BaseName(file.URI) {
		return true
	}
	likelySize := min(file.Size+file.Size/8, ranged.ReadAhead)
	m, err := c.metadataAt(previous, likelySize)
	switch cause := limit.CauseOf(err); {
	case err == nil:
		c.change.Before = m
	case cause == limit.Time || cause == limit.Denied:
		c.total.miss("previous metadata file "+previous, err)
		return false
	}
	return true
}

// metadataAt reads an older metadata file of the table.
func (c *check) metadataAt(recorded string, likelySize int64) (m *iceberg.Metadata, err error) {
	_, err = c.Read(c.ctx, recorded, likelySize, func(in *ranged.File) (err error) {
		m, err = iceberg.ReadMetadata(in)
		return err
	})
	return m, err
}
