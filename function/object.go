package function

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/event"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

// patience is how long an event is retried while it is denied, or runs out of time. A new grant takes
// minutes to spread, and a busy instance to calm down. After that the result is announced as it is, since
// retries without end would stall the events of every other bucket.
const patience = 15 * time.Minute

// grace is how long a commit whose manifest list is missing may stay in place. One that has failed is cleaned up by then.
const grace = time.Minute

// handleObject returns an error only if the event is to be delivered again.
func (f *Function) handleObject(ctx context.Context, e *event.Object) error {
	commit := iceberg.NamedAsMetadata(e.Name) && f.config.Options.Depth == validate.DepthTable
	if !commit && !iceberg.MayHoldDeletes(e.URI()) || !f.config.filter.Match(e.Name) {
		return nil
	}
	opts := f.config.Options
	opts.TimeLimit, opts.Later = f.eventTimeLimit, f.jobOptions().Compactions
	if e.Long {
		opts = f.jobOptions()
	}
	obj := f.locate(ctx, e)
	r, follow := f.check(ctx, obj, commit, opts)
	largeCompaction := r.UnreadCompaction > 0 && r.UnreadCompaction <= int64(f.jobOptions().Compactions) && !e.Long
	if largeCompaction && f.events == nil {
		r, follow = f.check(ctx, obj, commit, f.jobOptions())
	}
	ctx, cancel := context.WithTimeout(ctx, overrun)
	defer cancel()
	r.Trigger = "event"
	objects := f.config.Policy.Objects(r)
	if commit && !e.Backfill {
		f.noteEvent(ctx)
	}
	switch {
	case r.Status == validate.Skip && follow != nil && !e.Backfill && f.events != nil:
		return f.revisitLater(ctx, *follow)
	case r.Status == validate.Skip:
		return nil
	case lacksList(r) && time.Since(e.Time).Abs() < grace:
		return fmt.Errorf("%w: the commit has no manifest list, and may yet be taken back", state.ErrBusy)
	case (r.OutOfTime || largeCompaction) && !e.Long && f.events != nil:
		// A fault that has been found is not kept waiting for the rest.
		if err := f.events.HandOn(ctx, e, obj); err != nil || !objects {
			f.log.Info("handed a long check to a job", "uri", r.URI)
			return err
		}
	case !objects && worthRetry(e, r):
		return errors.New(r.Obstacle().String())
	}

	wanted := !e.Backfill && f.config.Policy.Wants(r)
	if names := f.tracker.Names; names != nil && r.Table != "" {
		// A sound file is not worth a call to the catalog.
		r.TableName = names.Known(r.Table)
		if commit || wanted {
			r.TableName = names.Soon(ctx, r.Table, r.TableUUID)
		}
	}
	// Whether the incident is over is for the other subscription to find out.
	if follow != nil && !e.Backfill {
		r.Incident, wanted = incident.StateOpen, true
	}
	if err := f.results.Publish(ctx, r, wanted); err != nil {
		return err
	}
	f.logResult(ctx, r, wanted)
	return nil
}

// jobOptions are those of a check that was too long for its event. A budget that the user has set holds for all.
func (f *Function) jobOptions() validate.Options {
	opts := f.config.Options
	opts.TimeLimit = f.jobTimeLimit
	if opts.Scan == 0 {
		opts.Compactions = limit.CompactionScan
	}
	return opts
}

// worthRetry reports whether a later delivery may get further. A job that has used all its time would not.
func worthRetry(e *event.Object, r validate.Result) bool {
	if e.Time.IsZero() {
		return r.Obstacle().Cause == limit.Time
	}
	return r.MayPass() && time.Since(e.Time).Abs() < patience && (!e.Long || !r.OutOfTime)
}

// locate returns the event's object. If that cannot be found, each read of it gives the error.
func (f *Function) locate(ctx context.Context, e *event.Object) validate.Object {
	obj := f.store.Object(e.Attrs)
	if !e.Partial {
		return obj
	}
	ctx, cancel := context.WithTimeout(ctx, lastRead)
	defer cancel()
	found, err := f.store.Stat(ctx, e.Bucket, e.Name, e.Generation)
	if err != nil {
		obj.Size, obj.Source = max(1, obj.Size), failedSource{err}
		return obj
	}
	return found
}

// check also returns the incident that a commit may have changed, if any.
func (f *Function) check(ctx context.Context, obj validate.Object, commit bool, opts validate.Options) (r validate.Result, follow *incident.ID) {
	ctx, cancel := context.WithTimeout(ctx, opts.TimeLimit+lastRead)
	defer cancel()
	if !commit {
		return validate.File(ctx, obj, opts), nil
	}
	var id incident.ID
	var known []validate.Finding
	awaited := false
	change := validate.Change{Step: validate.Stored, File: obj}
	change.KnownOf = func(table string, m *iceberg.Metadata) []validate.Finding {
		id = incident.ID{Table: table, UUID: m.UUID}
		in := f.tracker.Peek(ctx, id)
		known, awaited = in.Committed(), in.Awaits(&catalog.Head{Metadata: m, File: obj})
		return known
	}
	current := sync.OnceValues(func() (*iceberg.Metadata, error) { return f.tracker.Current(ctx, id, obj.URI) })
	change.Reload = func(context.Context) (*iceberg.Metadata, error) { return current() }

	buckets := append([]string{store.Parse(obj.URI).Host}, f.config.Buckets...)
	r = validate.CheckFile(ctx, store.Fence{Store: f.store, Buckets: buckets, Setting: "the event's bucket and ICEVET_BUCKETS"}, change, opts)
	if r.MayEnd || awaited || len(known) > 0 && !r.Complete() {
		return r, &id
	}
	return r, nil
}

func lacksList(r validate.Result) bool {
	return slices.ContainsFunc(r.Findings, func(f validate.Finding) bool { return f.Fix == rules.FixRestore && f.Variant == rules.OfList })
}

type failedSource struct{ err error }

func (s failedSource) ReadRange(context.Context, []byte, int64) error { return s.err }

func (f *Function) logResult(ctx context.Context, r validate.Result, alert bool) {
	level := slog.LevelWarn
	if r.Status == validate.Pass {
		level = slog.LevelInfo
	}
	attrs := []slog.Attr{
		slog.String("uri", r.URI), slog.String("id", r.ID), slog.String("status", string(r.Status)),
		slog.String("kind", string(r.Kind)), slog.Bool("alert", alert),
	}
	if !r.Complete() {
		attrs = append(attrs, slog.String("reason", r.Reason))
	}
	f.log.LogAttrs(ctx, level, "published a result", attrs...)
}
