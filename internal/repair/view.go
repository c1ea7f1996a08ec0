package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/deletes"
)

// view is the files of one snapshot. Views share the entries of the manifests that they have in common.
type view struct {
	*iceberg.Snapshot
	manifests []*manifest                 // each once
	listed    []iceberg.ManifestFile      // parallel to manifests: what this snapshot's list says of them
	live      map[string][]*iceberg.Entry // by path
	repeated  map[string]bool             // the files of manifests that it lists twice

	// These are made once they are needed.
	deletes *deletes.Index
	vectors map[string][]*iceberg.Entry // by data file
	data    *dataFiles
}

type manifest struct {
	*iceberg.Manifest
	live   []*iceberg.Entry // only those of delete files have their metrics
	marked []string
}

func (t *table) view(ctx context.Context, s *iceberg.Snapshot) (*view, error) {
	const mostViews = 8
	if s == nil {
		return nil, errors.New("the table has no snapshot")
	} else if v := t.views[s.ID]; v != nil {
		return v, nil
	} else if len(t.views) == mostViews {
		maps.DeleteFunc(t.views, func(id int64, _ *view) bool { return id != t.headID() })
	}
	list, err := t.List(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("manifest list %s: %w", s.ManifestList, err)
	}
	if err := t.readManifests(ctx, list.Manifests); err != nil {
		return nil, err
	}
	v := &view{Snapshot: s, live: map[string][]*iceberg.Entry{}, repeated: map[string]bool{}}
	listings := map[string]iceberg.Listing{}
	for _, file := range list.Manifests {
		m := t.manifests[file.Listing()]
		first, twice := listings[file.Path]
		if twice && first != file.Listing() {
			return nil, doubtf("snapshot %d lists manifest %s twice, and in two ways", s.ID, m.Path)
		}
		if !twice {
			listings[file.Path] = file.Listing()
			v.listed = append(v.listed, file)
			v.manifests = append(v.manifests, m)
		}
		for _, e := range m.live {
			if twice {
				v.repeated[e.Path] = true
			} else {
				v.live[e.Path] = append(v.live[e.Path], e)
			}
		}
	}
	t.views[s.ID] = v
	return v, nil
}

func (t *table) readManifests(ctx context.Context, files []iceberg.ManifestFile) error {
	unread := slices.DeleteFunc(slices.Clone(files), func(m iceberg.ManifestFile) bool { return t.manifests[m.Listing()] != nil })
	keep := func(e *iceberg.Entry) *iceberg.Entry { return e.Copy(e.Content != iceberg.Data) }
	i := 0
	for read, entries := range t.Entries(ctx, unread, keep) {
		if read.Err != nil {
			return fmt.Errorf("manifest %s: %w", read.Path, read.Err)
		}
		m := &manifest{Manifest: read}
		for _, e := range entries {
			if e.Status == iceberg.StatusDeleted {
				m.marked = append(m.marked, e.Path)
			} else {
				m.live = append(m.live, e)
			}
		}
		t.manifests[unread[i].Listing()], i = m, i+1
	}
	return nil
}

// entries yields the live entries of the data manifests, or of the delete manifests.
func (v *view) entries(content int64) iter.Seq[*iceberg.Entry] {
	return func(yield func(*iceberg.Entry) bool) {
		for _, m := range v.manifests {
			for i := 0; m.Content == content && i < len(m.live); i++ {
				if !yield(m.live[i]) {
					return
				}
			}
		}
	}
}

func (v *view) manifest(path string) *manifest {
	if i := slices.IndexFunc(v.manifests, func(m *manifest) bool { return m.Path == path }); i >= 0 {
		return v.manifests[i]
	}
	return nil
}

// find returns the oldest live entry of a file, or nil.
func (v *view) find(key iceberg.Key) (found *iceberg.Entry) {
	for _, e := range v.live[key.Path] {
		if e.Key() == key && (found == nil || cmp.Or(cmp.Compare(e.Sequence, found.Sequence), cmp.Compare(e.FileSequence, found.FileSequence)) < 0) {
			found = e
		}
	}
	return found
}

// all returns the live entries of a file.
func (v *view) all(key iceberg.Key) []*iceberg.Entry {
	return where(v.live[key.Path], func(e *iceberg.Entry) bool { return e.Key() == key })
}

// vectorsOf returns the deletion vectors that name a data file, whether or not they apply to it.
func (v *view) vectorsOf(dataFile string) []*iceberg.Entry {
	if v.vectors == nil {
		v.vectors = map[string][]*iceberg.Entry{}
		for _, e := range where(v.deleteFiles(), (*iceberg.Entry).Vector) {
			v.vectors[e.Referenced] = append(v.vectors[e.Referenced], e)
		}
	}
	return v.vectors[dataFile]
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func isData(e *iceberg.Entry) bool      { return e.Content == iceberg.Data }
func isPositions(e *iceberg.Entry) bool { return e.Content == iceberg.PositionDeletes }
func isEquality(e *iceberg.Entry) bool  { return e.Content == iceberg.EqualityDeletes }
