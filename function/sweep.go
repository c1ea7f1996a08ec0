package function

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/event"
	"github.com/icevet/icevet/internal/health"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// startSweep fans out the tables that could be listed, and announces that others could not, or have disappeared.
func (f *Function) startSweep(ctx context.Context, sent time.Time, retry bool) error {
	tables, listErr := f.tracker.Names.All(ctx)
	if listErr != nil && retry && len(tables) == 0 {
		return listErr
	}
	f.digest(ctx)
	sweep := health.Sweep{Job: sent, At: f.tracker.Now(), Tables: tables, Budget: int64(cmp.Or(f.config.Options.Scan, limit.TableScan))}
	if listErr != nil {
		sweep.Unlisted = listErr.Error()
	}
	sweep, stateErr := health.StartSweep(ctx, f.tracker.Book.Bucket, sweep)
	if stateErr != nil {
		f.log.Warn("the state bucket did not take the start of a sweep", "error", stateErr)
	}
	if err := f.fanOut(ctx, event.SweepTable, tables); err != nil {
		return err
	}
	if len(tables) > 0 {
		f.log.Info("started a sweep", "tables", len(tables)) // an alarm watches for this line
	}
	if listErr == nil && (stateErr == nil || len(tables) == 0) && sweep.Shrunk() {
		listErr = errors.New(sweep.Shrinkage())
	}
	if listErr != nil {
		return f.catalogFailed(ctx, "the list of tables", listErr)
	}
	return nil
}

// digest posts what the sweeps before this one have covered. The next sweep tries again if it fails.
func (f *Function) digest(ctx context.Context) {
	status, err := health.Read(ctx, f.tracker.Book.Bucket, f.tracker.Now())
	if err == nil && f.tracker.Say != nil && status.FullWeek {
		var open []incident.Incident
		if open, err = f.tracker.Book.List(ctx); err == nil {
			status.Incidents = len(open)
			err = f.tracker.Digest(ctx, status)
		}
	}
	if err != nil {
		f.log.Warn("the week's digest waits for the next sweep", "error", err)
	}
}

// catalogFailed announces that a sweep fell short.
func (f *Function) catalogFailed(ctx context.Context, what string, err error) error {
	url := f.tracker.Names.Config.URL
	r := validate.NotExamined(validate.Object{URI: url}, validate.KindOther, what, &limit.Error{Cause: limit.Time, Detail: what + ": " + err.Error()})
	r.Table = url
	return f.results.Publish(context.WithoutCancel(ctx), incident.OfTable(r, f.tracker.Now()), true)
}

// sweepTable checks one table of the catalog, and keeps how far it got. If retry is set, a transient error is
// returned. Otherwise it is announced.
func (f *Function) sweepTable(ctx context.Context, name string, timeLimit time.Duration, retry bool) error {
	const catalogTimeout = 30 * time.Second
	table, stateErr := health.LoadTable(ctx, f.tracker.Book.Bucket, name)
	if stateErr != nil && retry {
		return stateErr
	}
	table.At, table.Unchecked, table.Excluded = f.tracker.Now(), "", false
	loadCtx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	h, err := f.tracker.Names.Named(loadCtx, name, f.config.Buckets)
	switch {
	case errors.Is(err, catalog.ErrNoTable) || errors.Is(err, fs.ErrNotExist): // it has been dropped since it was listed
		table.Excluded, err = true, nil
	case err != nil && retry:
	case err != nil:
		table.Unchecked = "the catalog did not give it: " + err.Error()
		err = f.catalogFailed(ctx, "table "+name, err)
	case !store.Parse(h.File.URI).Cloud():
		table.Unchecked = "it is not in Cloud Storage"
	case !f.config.filter.Match(store.Parse(h.File.URI).Name()):
		table.Excluded = true
	default:
		err = f.sweepFiles(ctx, &table, h, timeLimit, retry)
	}
	if err != nil || stateErr != nil {
		return err
	}
	if err := table.Store(ctx, f.tracker.Book.Bucket); err != nil {
		f.log.Warn("the next sweep will do this table's work again", "uri", name, "error", err)
	}
	return nil
}

func (f *Function) sweepFiles(ctx context.Context, table *health.Table, h *catalog.Head, timeLimit time.Duration, retry bool) error {
	if table.UUID != h.UUID {
		*table = health.Table{Name: table.Name, At: table.At, UUID: h.UUID}
	}
	in, stateErr := f.tracker.Book.Get(ctx, incident.ID{Table: h.Table, UUID: h.UUID})
	deadline := time.Now().Add(timeLimit)
	listing := f.listing(ctx, h, table.Folders, deadline)
	rowsLeft := table.Checkpoint.Rows.Unread > 0 && f.config.Options.Scan != validate.NoBytes
	sound := table.Status == validate.Pass || table.Status == validate.Warn
	engines := f.config.Options.Engines.String()
	same := h.Is(table.Metadata) && listing != "" && listing == table.Listing && engines == table.Engines
	if same && !rowsLeft && sound && len(in.Faults) == 0 && in.Doubted == nil {
		return f.results.Publish(ctx, unchanged(table, h), false)
	}

	opts := f.config.Options
	opts.TimeLimit, opts.Sweep, opts.From = max(1, time.Until(deadline)), true, &table.Checkpoint
	v, r := f.tracker.Check(ctx, in, h, opts, table.At)
	r = r.Trimmed()
	r.TableName, table.Unchecked = h.Name, r.Reason
	switch bucket := store.Parse(h.File.URI).Host; {
	case r.Obstacle().Cause == limit.Denied && len(f.config.Buckets) > 0 && !slices.Contains(f.config.Buckets, bucket):
		f.log.Info("the sweep leaves out a table in another bucket", "uri", h.Table)
		table.Unchecked = "it is in the bucket " + bucket + ", which the function was not given"
		return nil
	case r.MayPass() && !r.OutOfTime && retry && !f.config.Policy.Objects(r):
		return errors.New(r.Reason)
	}
	if stateErr == nil {
		in, stateErr = f.tracker.TakeIn(ctx, in, v, h)
	}
	if r.Complete() && stateErr == nil && (len(v.Faults) == 0 || !in.ReviewedAt.After(v.Began)) { // no later sweep looks at this again
		advance(table, h, r, listing)
		table.Engines = engines
	}
	r = incident.OfTable(r, f.tracker.Now())
	alert := incident.Incomplete(r) && in.Unchecked != r.Obstacle().Cause
	if stateErr != nil {
		alert = f.config.Policy.Wants(r)
	} else if len(in.Faults) > 0 {
		r.Incident, alert = in.State(), alert || f.tracker.IsDue(in)
	}
	return f.results.Publish(ctx, r, alert)
}

func advance(table *health.Table, h *catalog.Head, r validate.Result, listing string) {
	table.Checkpoint, table.Metadata, table.Status, table.Listing = r.Checkpoint, h.File.URI, r.Status, listing
	table.Updated = time.UnixMilli(min(max(0, h.Updated), table.At.UnixMilli())).UTC()
	elsewhere := slices.DeleteFunc(r.Folders, func(folder string) bool { return strings.HasPrefix(folder, h.Table+"/") })
	if metadata, _ := path.Split(h.File.URI); !strings.HasPrefix(metadata, h.Table+"/") {
		elsewhere = append(elsewhere, metadata)
	}
	if !slices.Equal(elsewhere, table.Folders) {
		table.Folders, table.Listing = elsewhere, ""
	}
}

// listing returns a digest of all that is stored at a table's location and in some more folders, or "".
func (f *Function) listing(ctx context.Context, h *catalog.Head, folders []string, deadline time.Time) string {
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/4)
	defer cancel()
	var sum uint64
	for _, folder := range append([]string{h.Table + "/"}, folders...) {
		for file, err := range f.tracker.Fence(h.Table).List(ctx, folder) {
			if err != nil {
				return ""
			}
			sum += xxh3.HashString(file.URI + "#" + file.Generation)
		}
	}
	return fmt.Sprintf("%016x", sum)
}

// unchanged states the last sweep's verdict again.
func unchanged(table *health.Table, h *catalog.Head) validate.Result {
	r := validate.NewResult(h.File)
	r.Table, r.TableName, r.TableUUID, r.Kind, r.Status = h.Table, h.Name, h.UUID, validate.KindCommit, table.Status
	rows := table.Checkpoint.Rows
	r.Coverage.Bytes = validate.Share{Read: rows.Bytes - rows.Unread, Of: rows.Bytes}
	if table.Checkpoint.Snapshot != 0 {
		r.SnapshotID, r.Ref = strconv.FormatInt(table.Checkpoint.Snapshot, 10), iceberg.Main
	}
	return incident.OfTable(r, table.At)
}
