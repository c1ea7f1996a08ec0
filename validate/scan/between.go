package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/deletes"
)

// Between returns the data files whose live rows may differ between two snapshots, as each has them. Those are the
// files that only one has, and those whose deletes differ. A nil snapshot is an empty table.
func (s *Scanner) Between(ctx context.Context, from, to *iceberg.Snapshot) (before, after Side, err error) {
	lists := [2]*iceberg.List{{}, {}}
	for i, snapshot := range [...]*iceberg.Snapshot{from, to} {
		if snapshot == nil {
			continue
		}
		if lists[i], err = s.Table.List(ctx, snapshot); err != nil {
			return before, after, fmt.Errorf("the manifest list of snapshot %d: %w", snapshot.ID, err)
		}
	}
	was, is := iceberg.Without(lists[0].Manifests, lists[1].Manifests, iceberg.ManifestFile.Listing)
	removed, err := s.Table.Live(ctx, was, iceberg.Every, s.Reserve)
	if err != nil {
		return before, after, err
	}
	added, err := s.Table.Live(ctx, is, iceberg.Every, s.Reserve)
	if err != nil {
		return before, after, err
	}
	removed, added = iceberg.Without(removed, added, (*iceberg.Entry).Identity)
	changed, err := s.readDeletes(ctx, slices.Concat(removed, added))
	if err != nil {
		return before, after, err
	}
	before.Files, after.Files = slices.DeleteFunc(removed, isDeletes), slices.DeleteFunc(added, isDeletes)

	var shared []*iceberg.Entry
	if changed != nil {
		data, _ := iceberg.Split(lists[1].Manifests)
		if shared, err = s.Table.Live(ctx, data, changed.AnyApply, s.Reserve); err != nil {
			return before, after, err
		}
		shared, _ = iceberg.Without(shared, after.Files, (*iceberg.Entry).Identity)
	}
	for i, side := range [...]*Side{&before, &after} {
		if side.Deletes, err = s.reader().IndexFor(ctx, lists[i].Manifests, slices.Concat(side.Files, shared), s.Reserve); err != nil {
			return before, after, err
		}
	}
	for _, e := range shared {
		if changed.CountEqualities(e, e.Sequence) > 0 || !samePositions(e, before.Deletes, after.Deletes) {
			before.Files, after.Files = append(before.Files, e), append(after.Files, e)
		}
	}
	return before, after, nil
}

func isDeletes(e *iceberg.Entry) bool { return e.Content != iceberg.Data }

func (s *Scanner) reader() deletes.Reader {
	return deletes.Reader{Table: s.Table, AtOnce: s.AtOnce, Wanted: func(string) bool { return false }}
}

// readDeletes finds which data files the delete files among some entries are for. It returns nil if there is none.
func (s *Scanner) readDeletes(ctx context.Context, entries []*iceberg.Entry) (*deletes.Index, error) {
	var files, unscoped []*deletes.File
	for _, e := range entries {
		if isDeletes(e) {
			files = append(files, &deletes.File{Entry: e})
		}
		if e.Content == iceberg.PositionDeletes && e.Scope() == "" {
			unscoped = append(unscoped, files[len(files)-1])
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	for _, size := range s.reader().Read(ctx, unscoped) {
		if err := s.Reserve(size); err != nil {
			return nil, err
		}
	}
	return deletes.NewIndex(files), nil
}

func samePositions(data *iceberg.Entry, before, after *deletes.Index) bool {
	was, unreadBefore := before.Deleted(data)
	is, unreadAfter := after.Deleted(data)
	return len(unreadBefore)+len(unreadAfter) == 0 && was.Equals(is)
}
