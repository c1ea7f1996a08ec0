package faults

import (
	"github.com/icevet/icevet/internal/test/fixture"
)

// replaceB commits another data file of B's rows in its place.
func (s *Scene) replaceB() {
	old := s.B.Path
	s.B = s.DataFile("b2.parquet", s.A.Region, 10)
	s.Commit(fixture.Change{Add: []fixture.Entry{s.B}, Remove: []string{old}})
}

// data commits, with the sound deletes, another data file of B's rows in its place. It is first spoiled.
func data(spoil func(s *Scene, e *fixture.Entry, c *fixture.Change)) func(*Scene) {
	return func(s *Scene) {
		c := fixture.Change{Remove: []string{s.B.Path}}
		s.B = s.DataFile("b2.parquet", s.A.Region, 10)
		spoil(s, &s.B, &c)
		a, b := s.A.Path, s.B.Path
		c.Add = []fixture.Entry{
			s.B, s.PositionFile("c-deletes.parquet", s.A.Region, fixture.Healthy(a)),
			s.PositionFile("d-deletes.parquet", s.B.Region, fixture.Deletes([]string{b, b}, []int64{2, 5})),
		}
		s.Commit(c)
	}
}

func dataEntry(spoil func(*fixture.Entry)) func(*Scene) {
	return data(func(_ *Scene, e *fixture.Entry, _ *fixture.Change) { spoil(e) })
}

// rewriteB writes the data file again with other columns, and leaves its entry without metrics.
func (s *Scene) rewriteB(spoil func(id, region *fixture.Column)) {
	p := fixture.Rows(s.A.Region, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19)
	spoil(&p.Columns[0], &p.Columns[1])
	s.B = s.Put("b2.parquet", p.Bytes(), 0, p.Rows())
}

func dataColumns(spoil func(id, region *fixture.Column)) func(*Scene) {
	return data(func(s *Scene, _ *fixture.Entry, _ *fixture.Change) { s.rewriteB(spoil) })
}

var inDataFiles = []Fault{
	{Rule: "file-missing", Variant: "data", commit: data(func(s *Scene, e *fixture.Entry, _ *fixture.Change) { delete(s.Files, e.Path) })},
	{Rule: "file-damaged", Variant: "data", commit: data(func(s *Scene, e *fixture.Entry, _ *fixture.Change) {
		clear(s.Files[e.Path][e.Size-20:])
	})},
	{Rule: "data-size", commit: dataEntry(func(e *fixture.Entry) { e.Size -= 12 })},
	{Rule: "data-size", Variant: "large", commit: dataEntry(func(e *fixture.Entry) { e.Size += 12 })},
	{Rule: "data-scheme", commit: dataEntry(func(e *fixture.Entry) { e.Path = OnS3(e.Path) })},
	{Rule: "data-format", commit: dataEntry(func(e *fixture.Entry) { e.Format = "ORC" })},
	{Rule: "data-count", commit: func(s *Scene) {
		e := s.RowsFile("d.parquet", "", Live...)
		e.Rows = 30
		s.Commit(fixture.Change{Add: []fixture.Entry{e}, Remove: []string{s.A.Path, s.B.Path}})
	}},
	{Rule: "data-bounds", commit: dataEntry(func(e *fixture.Entry) { e.Lower[1], e.Upper[1] = fixture.Long(0), fixture.Long(0) })},
	{Rule: "data-bounds", Variant: "utf8", Partitioned: true, commit: dataEntry(func(e *fixture.Entry) { e.Lower[2] = []byte("a\xc3") })},
	{Rule: "data-value-counts", commit: dataEntry(func(e *fixture.Entry) { e.Nulls[1] = e.Rows })},
	{Rule: "data-split-offsets", commit: dataEntry(func(e *fixture.Entry) { e.Splits = []int64{e.Size - 20} })},
	{Rule: "data-partition", Partitioned: true, commit: dataEntry(func(e *fixture.Entry) { e.Region = "us" })},
	{Rule: "data-field-ids", Variant: "none", commit: dataColumns(func(id, region *fixture.Column) { id.ID, region.ID = fixture.NoID, fixture.NoID })},
	{Rule: "data-field-ids", Variant: "foreign", commit: dataColumns(func(id, region *fixture.Column) { id.ID, region.ID = 101, 102 })},
	{Rule: "data-name-twice", commit: dataColumns(func(id, region *fixture.Column) { id.Name, region.Name = "x", "x" })},
	{Rule: "data-column-type", commit: dataColumns(func(id, _ *fixture.Column) {
		id.Values = []string{"10", "11", "12", "13", "14", "15", "16", "17", "18", "19"}
	})},
	{Rule: "data-required", commit: data(func(s *Scene, _ *fixture.Entry, c *fixture.Change) {
		s.rewriteB(func(_, region *fixture.Column) { region.Name, region.ID = "dropped", 3 })
		s.Evolve(fixture.ID, fixture.Required(fixture.Region))
		c.Metadata = func(m map[string]any) { m["last-column-id"] = 3 }
	})},
	{Rule: "entry-bounds-dangling", commit: func(s *Scene) {
		dangling := s.PositionFile("old-deletes.parquet", "", fixture.Healthy(s.Location+"/data/compacted.parquet"))
		dangling.Upper[fixture.PosID] = fixture.Long(3)
		s.Add(s.File(s.Deletes()), dangling)
	}},
}
