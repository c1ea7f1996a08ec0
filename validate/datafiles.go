package validate

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate/deletes"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
	"github.com/icevet/icevet/validate/scan"
)

// opened is what came of one data file.
type opened struct {
	tally
	gone, read bool
	writer     string
	odd        bool // its footer proves little
	nulls      []*rules.Nulls
	rows       *scan.Rows  // nil unless they were read
	used       readers.Set // the features of its footer, which count if the snapshot adds the file
}

// judgeDataFiles compares the sample's entries with their files. If the rows of all fit the budget, they are read at
// once. Otherwise the footers say whose rows are read afterwards.
func (c *content) judgeDataFiles() {
	n := c.sample.settle()
	if c.dataFiles > 0 {
		c.dataFiles = cmp.Or(max(0, c.dataFiles-Count(n)), None)
	}
	if left := c.sample.offered - n; left > 0 {
		what := fmt.Sprintf("%d of %s", left, plain.Count(c.sample.offered, "data file"))
		c.miss(what, limit.Sampledf("only a sample is opened; --data-files and ICEVET_DATA_FILES say how many"))
	}
	withRows, later := c.whoseRows(), newRowSample(c.rows.forFiles())
	open := func(e *iceberg.Entry) opened { return c.judgeDataFile(e, withRows(e), 0) }
	var known []*iceberg.Entry
	for e, o := range iceberg.InOrder(c.entriesOf(c.sample), c.opts.AtOnce, open) {
		if o.gone {
			c.missing = append(c.missing, missingFile{"data file", e.Path, e.Copy(false)})
		}
		if o.read || o.gone {
			c.result.Coverage.DataFiles.Read++
		} else if c.knownFiles[e.Path] {
			c.unread[e.Path] = true
		}
		if o.read && c.resumed != nil && c.knownFiles[e.Path] {
			known = append(known, e)
		}
		if was, _ := c.diff.Was(e.Key()); was == nil {
			o.add("", c.use(&o.tally, o.used...))
		}
		if o.read && !withRows(e) && c.before == nil && !c.rows.off {
			later.add(e, o.writer, o.odd || len(o.findings) > 0)
		}
		c.take(e, &o)
		if c.before != nil && o.fails() {
			break
		}
	}
	c.judgeRowSample(later)
	c.judgeUnreadRows(c.unreadRows)
	c.judgeKnownRows(known)
	c.judgeNulls()
}

// take adds what came of a data file to the snapshot's verdict.
func (c *content) take(e *iceberg.Entry, o *opened) {
	if _, noted := c.withNulls[e.Path]; len(o.nulls) > 0 && (noted || len(c.withNulls) < limit.FilesWithNulls) {
		c.withNulls[e.Path] = fileWithNulls{e.Copy(false), o.nulls, o.rows != nil && !o.rows.Partial}
	} else if len(o.nulls) > 0 {
		o.leaveOut("the nulls in required columns", errManyNulls)
	}
	if o.rows != nil {
		c.result.Coverage.Bytes.Read += min(o.rows.Bytes, max(0, e.Size))
		c.keepDigest(e, o.rows)
	}
	for i := range o.findings {
		o.findings[i].Writer = o.writer
	}
	c.include(e.Path, c.aboutDataFile(e, &o.tally))
	c.progress()
}

// aboutDataFile blames neither the file's writer nor its snapshot for what a later change of schema has done.
func (c *content) aboutDataFile(e *iceberg.Entry, t *tally) *tally {
	c.about(e, t.findings)
	for i, f := range t.findings {
		if c.before != nil || f.Scope() == rules.SchemaScope || c.laterSchemaMinds(e, f) {
			t.findings[i].Writer, t.findings[i].SnapshotID, t.findings[i].SoundSnapshotID = "", "", ""
		}
	}
	return t
}

// laterSchemaMinds reports whether a finding is about a column that has been added or changed since the file was.
func (c *content) laterSchemaMinds(e *iceberg.Entry, f Finding) bool {
	then, now := c.TreeAt(c.Snapshot(e.SnapshotID)), c.ReadBy(c.snapshot)
	if then == nil || then == now || f.Column == "" {
		return false
	}
	i := slices.IndexFunc(now.Fields, func(field iceberg.Field) bool { return now.Path(&field) == f.Column })
	return i >= 0 && now.Fields[i].Required && (then.Field(now.Fields[i].ID) == nil || !then.Field(now.Fields[i].ID).Required)
}

func (c *check) deletesReader() deletes.Reader {
	return deletes.Reader{Table: c.Table, AtOnce: c.opts.AtOnce, NoRows: c.opts.Depth == DepthFooter}
}

// entriesOf reads the manifests again, and yields a sample's entries with their Metrics. Those are most of
// a manifest's bytes, so only a few are in memory at a time.
func (c *content) entriesOf(s *sample) iter.Seq[*iceberg.Entry] {
	return func(yield func(*iceberg.Entry) bool) { c.stream(s, yield) }
}

func (c *content) stream(s *sample, yield func(*iceberg.Entry) bool) {
	for _, m := range s.manifests {
		places, stopped := s.chosen[m], false
		last := places.Maximum()
		err := c.Stream(c.ctx, m.ManifestFile, &c.budget, func(e *iceberg.Entry) error {
			if places.Contains(e.Index) {
				if err := c.budget.Tick(); err != nil {
					return err
				}
				stopped = !yield(e.Copy(true))
			}
			if stopped || e.Index == last {
				return iceberg.ErrStop
			}
			return nil
		})
		if stopped {
			return
		} else if !errors.Is(err, iceberg.ErrStop) {
			c.miss("the data files of manifest "+m.Path, cmp.Or(err, limit.Unsupportedf("it changed while it was read")))
		}
	}
}

// judgeDataFile is safe for concurrent use. With mostBytes it reads only so many of the rows, and leaves out the
// findings that the footer gives by itself.
func (c *content) judgeDataFile(e *iceberg.Entry, withRows bool, mostBytes int64) (o opened) {
	var file inspect.DataFile
	var known []Finding
	var rowsErr error
	expected := int64(0)
	if withRows {
		expected = min(e.Size, ranged.ReadAhead)
	}
	obj, err := c.Read(c.ctx, e.Path, expected, func(in *ranged.File) error {
		if err := file.Read(in); err != nil || !withRows {
			return err
		} else if mostBytes > 0 {
			known = rules.OnDataFile.Judge(c.dataFile(e, &file, c.Metadata))
		}
		var rows scan.Rows
		rows, rowsErr = scan.Read(in, &file, scan.Request{
			Table: c.Metadata, Schema: c.ReadBy(c.snapshot), Entry: e, Statistics: true, NoDigest: !c.wantsDigest(e), MostBytes: mostBytes,
		})
		if rowsErr == nil {
			o.rows = &rows
		}
		return nil
	})
	if c.before != nil {
		return c.judgeAgain(e, &file, err)
	} else if obj.Source != nil && mostBytes == 0 {
		o.add("", rules.OnStored.Judge(c.stored(e, obj)))
	}
	switch cause := limit.CauseOf(err); {
	case err == nil:
		d := c.dataFile(e, &file, c.Metadata)
		o.judgeOpened(d, known, rowsErr)
		o.used = c.footerFeatures(d)
	case cause == limit.Gone:
		o.gone = true
	case cause == "":
		o.read = true
		o.add("", rules.JudgeFile(&inspect.File{Damage: err}))
	default:
		o.miss("the footer", err, limit.Outside)
	}
	o.writer = file.Writer
	return o
}

func (o *opened) judgeOpened(d *rules.DataFile, known []Finding, rowsErr error) {
	o.read, o.odd = true, d.ProvesLittle()
	o.nulls, _ = d.RequiredNulls()
	switch {
	case o.rows != nil && len(o.rows.Skipped) > 0:
		o.leaveOut("column "+o.rows.Skipped[0], errNoValue)
	case limit.Is(rowsErr):
		o.leaveOut("the rows", rowsErr)
	case rowsErr != nil:
		d.PageDamage = rowsErr
	}
	if o.rows != nil && (!o.rows.Partial || len(o.nulls) == 0) {
		o.nulls = d.NullsOf(o.rows.Nulls)
	}
	o.add("", newFindings(rules.OnDataFile.Judge(d), known))
}

var errNoValue = limit.Unsupportedf("the values of variant, geometry and geography columns are not read")

func (c *check) stored(e *iceberg.Entry, obj Object) *rules.Stored {
	return &rules.Stored{Entry: rules.Entry{Entry: e, Table: c.Metadata, Aliases: c.opts.SchemeAliases}, StoredSize: obj.Size}
}

// dataFile finds the columns of a table in a file, as a reader does.
func (c *content) dataFile(e *iceberg.Entry, file *inspect.DataFile, table *iceberg.Metadata) *rules.DataFile {
	earlier := c.TreeAt(c.Snapshot(e.SnapshotID))
	if earlier == nil {
		earlier = c.earliest()
	}
	return &rules.DataFile{
		Entry: e, Metrics: e.Metrics(), File: file, FileColumns: table.Bind(file.Schema),
		Table: table, Schema: table.ReadBy(table.Snapshot(c.snapshot.ID)), Earlier: earlier,
	}
}
