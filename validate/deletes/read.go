package deletes

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/rules"
)

// Reader reads the positions of delete files.
type Reader struct {
	Table  *iceberg.Table
	AtOnce int
	NoRows bool // read only the footers
	// Wanted says for which data files the positions are kept. The others are only named, with no positions.
	Wanted func(dataFile string) bool
	Judged func(*File) bool // for which files Faulty is wanted; nil is none
}

// Read fills in the files, and reads each Puffin file once however many vectors it holds. It yields the files
// of one stored object at a time, with the bytes that their positions take.
func (r Reader) Read(ctx context.Context, files []*File) iter.Seq2[[]*File, int64] {
	byPath := map[string][]*File{}
	for _, f := range files {
		byPath[f.Path] = append(byPath[f.Path], f)
	}
	var groups [][]*File
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		groups = append(groups, byPath[path])
	}
	return iceberg.InOrder(slices.Values(groups), r.AtOnce, func(group []*File) int64 { return r.readObject(ctx, group) })
}

var noPositions = roaring64.New()

func (r Reader) readObject(ctx context.Context, files []*File) (size int64) {
	var entries []*iceberg.Entry
	for _, f := range files {
		entries = append(entries, f.Entry)
	}
	object := inspect.ReadListed(ctx, r.Table, entries, inspect.Request{ReadRows: !r.NoRows, KeepPositions: r.Wanted})
	objectFails := sync.OnceValue(func() bool { return rules.FileFails(object) })
	for _, f := range files {
		if f.Content == iceberg.PositionDeletes {
			f.Positions, f.Unread = object.Deleted(f.Entry)
		} else if object.Stopped != nil {
			f.Unread = object.Stopped
		}
		if r.Judged != nil && r.Judged(f) {
			f.Faulty = objectFails() || rules.EntryFails(f.Entry, object, r.Table.Metadata)
		}
		for path, positions := range f.Positions {
			size += limit.PerPath + int64(len(path))
			if positions != nil {
				size += int64(positions.GetSizeInBytes())
			} else if f.Unread == nil {
				f.Positions[path] = noPositions
			}
		}
	}
	return size
}

// IndexFor returns the deletes that apply to some data files of a snapshot, with their positions. Reserve accounts
// for the memory that they take.
func (r Reader) IndexFor(ctx context.Context, manifests []iceberg.ManifestFile, data []*iceberg.Entry, reserve func(bytes int64) error) (*Index, error) {
	paths, partitions := map[string]bool{}, map[string]bool{}
	for _, e := range data {
		paths[e.Path], partitions[e.Partition.String()] = true, true
	}
	applies := func(e *iceberg.Entry) bool {
		everywhere := e.Content == iceberg.EqualityDeletes && e.Partition.Spec.Unpartitioned()
		return everywhere || partitions[e.Partition.String()] && (e.Scope() == "" || paths[e.Scope()])
	}
	_, manifests = iceberg.Split(manifests)
	entries, err := r.Table.Live(ctx, manifests, applies, reserve)
	if err != nil {
		return nil, err
	}
	var files, positions []*File
	for _, e := range entries {
		f := &File{Entry: e}
		files = append(files, f)
		if e.Content == iceberg.PositionDeletes {
			positions = append(positions, f)
		}
	}
	r.Wanted = func(path string) bool { return paths[path] }
	for group, size := range r.Read(ctx, positions) {
		if cause := limit.CauseOf(group[0].Unread); cause == limit.Time || cause == limit.Denied {
			return nil, group[0].Unread
		} else if err := reserve(size); err != nil {
			return nil, err
		}
	}
	return NewIndex(files), nil
}
