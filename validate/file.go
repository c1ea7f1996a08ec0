package validate

import (
	"context"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// File checks one object by itself. It reads nothing of an object whose name rules out a delete file,
// and only the schema of a data file.
func File(ctx context.Context, obj Object, opts Options) Result {
	if !iceberg.MayHoldDeletes(obj.URI) {
		return NewResult(obj).skipped("no delete file has such a name")
	}
	f := inspect.Read(inspect.Request{ReadRows: opts.Depth != DepthFooter}, func(parse func(*ranged.File) error) (Object, error) {
		return obj, ranged.Read(ctx, obj, opts.deadline(), parse)
	})
	r := describe(f)
	if f.NotDeletes != "" {
		return r.skipped(f.NotDeletes)
	}
	var t tally
	t.judgeFile(f)
	t.conclude(&r)
	r.tellReaders(readers.OfDeleteFile(f), opts.Engines)
	return r
}

// describe returns a result that says what the file is, and has no verdict yet.
func describe(f *inspect.File) Result {
	r := NewResult(f.Object)
	r.Kind, r.Format, r.Writer = f.Kind, f.Format, f.Writer
	if f.NotDeletes == "" {
		r.Coverage.Bytes.Of = f.Size
	}
	if f.Scanned && f.Stopped == nil {
		r.Depth, r.Coverage.Bytes.Read = DepthRows, f.Size
	} else if f.Source != nil {
		r.Depth = DepthFooter
	}
	return r
}

// judgeFile leaves a listed file that is missing to the caller.
func (t *tally) judgeFile(f *inspect.File) {
	t.add("", rules.JudgeFile(f))
	switch {
	case f.Gone() && f.Listed != nil:
	case f.Stopped != nil && f.Scanned:
		t.miss("rows", f.Stopped)
	case f.Stopped != nil:
		t.miss("the file", f.Stopped)
		t.gaps[len(t.gaps)-1].wholeFile = true
	case f.Format == inspect.ORC && f.ReadRows && f.Equality != nil:
		t.leaveOut("rows", limit.Unsupportedf("an equality delete file in ORC is judged by its footer alone"))
	}
}
