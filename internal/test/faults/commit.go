package faults

import (
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/test/fixture"
)

// afterDeletes commits the sound deletes, and then what next returns.
func afterDeletes(next func(s *Scene, deletes fixture.Entry) fixture.Change) func(*Scene) {
	return func(s *Scene) {
		deletes := s.File(s.Deletes())
		s.Add(deletes)
		s.Commit(next(s, deletes))
	}
}

// rewritten spoils the data manifest as a commit writes the manifests again.
func rewritten(spoil func(s *Scene, m *fixture.Manifest)) func(*Scene) {
	return afterDeletes(func(s *Scene, _ fixture.Entry) fixture.Change {
		return fixture.Change{Rewrite: true, Operation: "replace", Manifest: func(m *fixture.Manifest) {
			if m.Content == 0 {
				spoil(s, m)
			}
		}}
	})
}

// rewrite replaces the data files and their deletes by one file of the given ids.
func rewrite(operation string, ids ...int64) func(*Scene) {
	return afterDeletes(func(s *Scene, deletes fixture.Entry) fixture.Change {
		return fixture.Change{Operation: operation, Add: []fixture.Entry{s.RowsFile("d.parquet", "", ids...)}, Remove: []string{s.A.Path, s.B.Path, deletes.Path}}
	})
}

func restamp(_ *Scene, m *fixture.Manifest) {
	for i := range m.Entries {
		m.Entries[i].Status = fixture.Added
	}
}

// withoutDeletes replaces the data files by one of just the live rows, and then spoils its manifest.
func withoutDeletes(spoil func(*Scene, *fixture.Manifest)) func(*Scene) {
	return func(s *Scene) {
		s.onlyLive()
		s.Commit(fixture.Change{Rewrite: true, Operation: "replace", Manifest: func(m *fixture.Manifest) { spoil(s, m) }})
	}
}

func metadata(spoil func(s *Scene, m map[string]any)) func(*Scene) {
	return func(s *Scene) {
		s.Commit(fixture.Change{Add: []fixture.Entry{s.File(s.Deletes())}, Metadata: func(m map[string]any) { spoil(s, m) }})
	}
}

var inCommits = []Fault{
	{Rule: "data-file-dropped", commit: afterDeletes(func(s *Scene, _ fixture.Entry) fixture.Change {
		return fixture.Change{Drop: []string{s.B.Path}}
	})},
	{Rule: "data-file-returned", commit: func(s *Scene) {
		c := s.DataFile("c.parquet", "", 20)
		s.Commit(fixture.Change{Add: []fixture.Entry{c}})
		s.Add(s.File(s.Deletes()))
		s.Commit(fixture.Change{Operation: "delete", Remove: []string{c.Path}})
		s.Commit(fixture.Change{Operation: "append", Stale: s.SnapshotID - 1})
	}},
	{Rule: "fault-rewritten", commit: func(s *Scene) {
		s.Add(s.File(fixture.Healthy(OnS3(s.A.Path))), s.PositionFile("d-deletes.parquet", "", fixture.Deletes([]string{s.B.Path, s.B.Path}, []int64{2, 5})))
		s.Commit(fixture.Change{Add: []fixture.Entry{s.DataFile("d.parquet", "", 0)}, Remove: []string{s.A.Path}})
	}},
	{Rule: "deletes-removed", commit: afterDeletes(func(_ *Scene, deletes fixture.Entry) fixture.Change {
		return fixture.Change{Drop: []string{deletes.Path}}
	})},
	{Rule: "deletes-removed", Variant: "compaction", commit: afterDeletes(func(s *Scene, deletes fixture.Entry) fixture.Change {
		return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("d.parquet", "", Live[:7]...)}, Remove: []string{s.A.Path, deletes.Path}}
	})},
	{Rule: "deletes-removed", Variant: "equality", commit: func(s *Scene) {
		deletes := s.EqualityFile("c.parquet", "", keys())
		s.Add(deletes)
		s.Commit(fixture.Change{Operation: "replace", Remove: []string{deletes.Path}})
	}},
	{Rule: "vector-forgets", Version: 3, commit: func(s *Scene) {
		old := s.VectorFile("old.puffin", "", map[string][]uint64{s.A.Path: {1, 3}})
		s.Add(old...)
		s.Commit(fixture.Change{Add: s.VectorFile("c.puffin", "", map[string][]uint64{s.A.Path: {7}, s.B.Path: {2, 5}}), Remove: []string{old[0].Path}})
	}},
	{Rule: "vector-forgets", Variant: "upgrade", commit: afterDeletes(func(s *Scene, _ fixture.Entry) fixture.Change {
		s.Version = 3
		return fixture.Change{Add: s.VectorFile("c.puffin", "", map[string][]uint64{s.A.Path: {7}})}
	})},
	{Rule: "compaction-rows", commit: rewrite("replace", slices.Concat(Live, []int64{1, 3, 7, 12, 15})...)},
	{Rule: "compaction-rows", Variant: "lost", commit: rewrite("replace", Live[1:]...)},
	{Rule: "compaction-rows", Variant: "changed", commit: rewrite("replace", slices.Concat(Live[1:], Live[1:2])...)},
	{Rule: "compaction-rows", Variant: "equality", commit: func(s *Scene) {
		s.Add(s.EqualityFile("c.parquet", "", keys()))
		s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("d.parquet", "", Live[:1]...)}, Remove: []string{s.A.Path, s.B.Path}})
	}},
	{Rule: "delete-adds-rows", commit: rewrite("delete", slices.Concat(Live, []int64{1, 3})...)},
	{Rule: "delete-adds-rows", Variant: "new", commit: rewrite("delete", slices.Concat(Live[2:], []int64{99})...)},
	{Rule: "overwrite-undeletes", commit: rewrite("overwrite", slices.Concat(Live, []int64{1, 3})...)},
	{Rule: "sequence-changed", commit: rewritten(restamp)},
	{Rule: "sequence-changed", Variant: "equality", commit: func(s *Scene) {
		e := s.EqualityFile("c.parquet", "", keys())
		e.Sequence = 1
		s.Add(e)
	}},
	{Rule: "sequence-not-kept", commit: withoutDeletes(restamp)},
	{Rule: "sequence-invalid", Also: "sequence-changed", commit: rewritten(func(_ *Scene, m *fixture.Manifest) { m.Entries[0].Sequence = fixture.NoSequence })},
	{Rule: "deletes-too-old", commit: func(s *Scene) {
		s.replaceB()
		e := s.File(s.Deletes())
		e.Sequence = 1
		s.Add(e)
	}},
	{Rule: "deletes-too-old", Variant: "listed", commit: func(s *Scene) {
		s.replaceB()
		s.Commit(fixture.Change{Add: []fixture.Entry{s.File(s.Deletes())}, Manifest: func(m *fixture.Manifest) { m.ListedSequence = 1 }})
	}},
	{Rule: "data-file-twice", commit: afterDeletes(func(s *Scene, _ fixture.Entry) fixture.Change {
		return fixture.Change{Add: []fixture.Entry{s.B}}
	})},
	{Rule: "summary-files", commit: func(s *Scene) {
		s.Commit(fixture.Change{Add: []fixture.Entry{s.File(s.Deletes())}, Manifest: func(m *fixture.Manifest) { m.Entries[0].Status = fixture.Deleted }})
	}},
	{Rule: "summary-totals", commit: func(s *Scene) {
		s.Commit(fixture.Change{Add: []fixture.Entry{s.File(s.Deletes())}, Summary: func(m map[string]string) { m["total-records"] = "57" }})
	}},
	{Rule: "manifest-field-ids", commit: rewritten(func(_ *Scene, m *fixture.Manifest) { m.NoIDs = true })},
	{Rule: "manifest-field-ids", Variant: "wrong", commit: rewritten(func(s *Scene, m *fixture.Manifest) {
		s.Filter = "id >= 0"
		for i, e := range m.Entries {
			m.Entries[i].Values = map[int]int64{1: e.Rows}
		}
		m.Schema = strings.NewReplacer(`"name":"value_counts","field-id":109`, `"name":"column_sizes","field-id":125`).Replace
	})},
	{Rule: "manifest-field-ids", Variant: "partition", Partitioned: true, commit: rewritten(func(_ *Scene, m *fixture.Manifest) { m.NoPartitionID = true })},
	{Rule: "manifest-counts", Variant: "data", Also: "summary-totals", commit: rewritten(func(_ *Scene, m *fixture.Manifest) { m.Uncounted = true })},
	{Rule: "manifest-counts-wrong", commit: manifest(func(m *fixture.Manifest) { m.ExtraDeleted = 3 })},
	{Rule: "manifest-partitions", Partitioned: true, commit: manifest(func(m *fixture.Manifest) { m.Regions = []string{"us", "us"} })},
	{Rule: "manifest-partitions", Variant: "data", Partitioned: true, commit: rewritten(func(_ *Scene, m *fixture.Manifest) { m.Regions = []string{"us", "us"} })},
	{Rule: "manifest-partitions", Variant: "empty", Partitioned: true, commit: manifest(func(m *fixture.Manifest) { m.Regions = []string{} })},
	{Rule: "metadata-damaged", Variant: "overflow", commit: metadata(func(_ *Scene, m map[string]any) {
		m["snapshots"].([]map[string]any)[1]["snapshot-id"] = uint64(1<<63 + 5)
	})},
	{Rule: "metadata-damaged", Variant: "schema", commit: metadata(func(_ *Scene, m map[string]any) { m["current-schema-id"] = 4 })},
	{Rule: "metadata-redefined", Partitioned: true, CommitOnly: true, commit: metadata(func(_ *Scene, m map[string]any) {
		m["partition-specs"].([]map[string]any)[1]["fields"] = []map[string]any{{"name": "region_1", "transform": "truncate[1]", "source-id": 2, "field-id": 1000}}
	})},
}
