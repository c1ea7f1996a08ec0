package validate

import (
	"cmp"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// This file applies what package readers knows to a check. It reads nothing.

// chooseEngines takes the table's own list before that of the options.
func (c *check) chooseEngines() {
	if _, own := c.Properties[readers.Property]; !own || c.opts.NoEngines {
		return
	}
	var err error
	if c.opts.Engines, err = readers.Parse(c.Properties.Text(readers.Property)); err != nil {
		g := newGap("the table's engines", limit.Unsupportedf("in the property %s, %v", readers.Property, err))
		g.Blocking, g.BadProperty = true, true
		c.total.addGap(gap{Gap: g})
	}
}

// harmOf returns the findings on a feature or a warning that harms one of the engines. They name no file yet.
func (c *check) harmOf(subject string) []Finding {
	if _, judged := c.harms[subject]; !judged {
		c.harms[subject] = rules.OnUsed.Judge(&rules.Used{Subject: subject, Engines: c.opts.Engines})
	}
	return c.harms[subject]
}

// use notes features in a tally, and returns the findings on those that harm an engine.
func (c *check) use(t *tally, features ...readers.Feature) (findings []Finding) {
	t.features.Add(features...)
	for _, feature := range features {
		findings = append(findings, c.harmOf(string(feature))...)
	}
	return findings
}

// judgeTableFeatures leaves out those that the table had before the commit.
func (c *check) judgeTableFeatures() {
	features := readers.OfMetadata(c.Metadata)
	c.defaults = readers.DefaultsOf(c.Metadata)
	before := c.change.Before
	if before != nil && len(features)+len(c.defaults) > 0 { // most tables have none, which spares parsing the old schemas
		features = c.newFeatures(features, before)
	}
	if before != nil && before.Properties.Text(readers.Property) != c.Properties.Text(readers.Property) {
		c.result.MayEnd = c.result.MayEnd || slices.ContainsFunc(c.opts.Known, Finding.Legal)
	}
	c.total.add(c.metadataFile(), c.use(&c.total, features...))
}

func (c *check) newFeatures(features readers.Set, before *iceberg.Metadata) readers.Set {
	had := readers.OfMetadata(before)
	features = slices.DeleteFunc(features, func(f readers.Feature) bool { return slices.Contains(had, f) })
	old, _ := before.Columns() // a rule has objected to one that does not parse
	if c.defaults.NotIn(old.Has) && c.mayHaveOlderFiles(before) {
		features.Add(readers.InitialDefault)
	}
	return features
}

// mayHaveOlderFiles reports whether main still descends from a snapshot that had data files.
func (c *check) mayHaveOlderFiles(before *iceberg.Metadata) bool {
	for s := range c.Ancestors(c.Head(iceberg.Main)) {
		if before.Snapshot(s.ID) != nil {
			return s.Summary()["total-data-files"] != "0"
		}
	}
	return false
}

// judgeDataEntryFeatures takes the live entry of a data file.
func (c *content) judgeDataEntryFeatures(e *iceberg.Entry) {
	if e.Fate != iceberg.Added && c.change.Step != Whole {
		return
	}
	features := readers.OfEntry(e, c.Metadata)
	if len(c.defaults) > 0 && c.predatesDefault(e) {
		features.Add(readers.InitialDefault)
	}
	if findings := c.use(&c.tally, features...); len(findings) > 0 {
		c.add(e.Path, c.about(e, findings))
	}
}

// predatesDefault goes by the schema of the file's snapshot. Once that has expired, only the footer tells.
func (c *content) predatesDefault(e *iceberg.Entry) bool {
	then := c.TreeAt(c.Snapshot(e.SnapshotID))
	return then != nil && c.defaults.NotIn(then.Has)
}

// footerFeatures is safe for concurrent use.
func (c *content) footerFeatures(d *rules.DataFile) readers.Set {
	features := readers.OfDataFile(d.File, d.FileColumns, c.Metadata)
	inFile := func(id int64) bool {
		_, there := d.ByID[id]
		return there
	}
	if c.defaults.NotIn(inFile) && !c.predatesDefault(d.Entry) {
		features.Add(readers.InitialDefault)
	}
	for id, sequence := range c.equalityKeys {
		if inFile(id) && d.Sequence < sequence && d.File.Extents[d.ByID[id]].Nulls > 0 {
			features.Add(readers.NullKey)
		}
	}
	return features
}

// noteKey takes the live entry of a delete file. Of a key with several columns, the others tell rows with a null apart.
func (c *content) noteKey(e *iceberg.Entry) {
	if len(e.Keys) == 1 {
		c.equalityKeys[e.Keys[0]] = max(c.equalityKeys[e.Keys[0]], e.Sequence)
	}
}

// olderThanAllData reports whether readers skip an equality delete's manifest, since it can apply to no data file.
func (c *content) olderThanAllData(e *iceberg.Entry) bool {
	return e.Content == iceberg.EqualityDeletes && e.Manifest.Sequence < c.oldestData()
}

func oldestData(list *iceberg.List) int64 {
	data, _ := iceberg.Split(withLiveFiles(list.Manifests))
	if len(data) == 0 {
		return 0
	}
	return slices.MinFunc(data, func(a, b iceberg.ManifestFile) int { return cmp.Compare(a.MinSequence, b.MinSequence) }).MinSequence
}

// judgeWarnings fails those that harm one of the engines.
func (c *check) judgeWarnings() {
	for _, warning := range where(c.total.findings, func(f Finding) bool { return f.Severity == Warn }) {
		for _, f := range c.harmOf(warning.Subject()) {
			f.Partition, f.Writer = warning.Partition, warning.Writer
			f.SnapshotID, f.SoundSnapshotID = warning.SnapshotID, warning.SoundSnapshotID
			c.total.add(warning.File, []Finding{f})
		}
	}
}

// tellReaders gives a concluded result its subjects, and what the engines make of them.
func (r *Result) tellReaders(features readers.Set, engines readers.Engines) {
	for _, f := range r.Findings {
		r.Subjects = append(r.Subjects, f.Subject())
	}
	for _, feature := range features {
		r.Subjects = append(r.Subjects, string(feature))
	}
	slices.Sort(r.Subjects)
	r.Subjects = slices.Compact(r.Subjects)
	r.Readers = r.ReadBy(engines)
}

// ReadBy says what some engines do with what was checked, if it also had some more features.
func (r Result) ReadBy(engines readers.Engines, more ...string) []readers.Reading {
	readings := engines.Read(slices.Concat(r.Subjects, more)...)
	if !r.Complete() {
		return readers.CutShort(readings)
	}
	return readings
}
