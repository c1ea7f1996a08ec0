// Package repair fixes the faults of a table whose right answer is certain, in one commit, and finds the way
// back from the others.
//
// A fault that has changed the rows is undone by a replay, which derives the state that the writers intended.
// The new files and the new metadata are first made in memory. There they are proved to have the intended rows,
// and checked as a commit and as a whole table. A dry run ends at that point, so its plan is the one that would be committed.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

const (
	attempts = 10
	backoff  = 100 * time.Millisecond // at most, times the attempt
	// tidyTimeout is for what must be done even after an interrupt.
	tidyTimeout = 2 * time.Minute
)

// Catalog holds the table. Commit fails as package catalog describes.
type Catalog interface {
	Load(ctx context.Context) (catalog.State, error)
	Commit(ctx context.Context, base catalog.State, u catalog.Update) error
}

// Options say what counts as faulty, and whether to write.
type Options struct {
	Check       validate.Options
	Threshold   validate.Status
	Apply       bool
	Rollback    bool // go back to the last sound snapshot if a failure cannot be fixed
	DropMissing bool // take out the data files that are gone for good
}

// Report is what a run found and did.
type Report struct {
	Before   validate.Result
	After    validate.Result // the table as the run leaves it
	Fixes    []*Fix
	Refused  []Refusal
	Rows     *Rows     // what the fixes do to them
	Warned   int       // files below the threshold that could be fixed
	Rollback *Rollback // nil unless a failure is refused and a sound snapshot is left
	Unread   error     // the failed read that keeps it from being known

	Committed bool
	Old, New  int64 // snapshot ids, once Committed
}

// Fix is a faulty file, and what is done about it.
type Fix struct {
	Path       string   `json:"file"`                  // as the table records it
	Rules      []string `json:"rules,omitempty"`       // those that are fixed
	Actions    []string `json:"actions,omitempty"`     // in words
	ReplacedBy string   `json:"replaced_by,omitempty"` // the path of its copy, once that is committed

	Findings []validate.Finding `json:"-"`
	Copy     *Copy              `json:"-"` // if a corrected copy takes its place
}

// Refusal is a faulty file that is left as it is.
type Refusal struct {
	Path     string   `json:"file"`
	Rules    []string `json:"rules,omitempty"` // those that it breaks
	Reason   string   `json:"reason,omitempty"`
	Remedies []string `json:"remedies,omitempty"`

	Findings   []validate.Finding `json:"-"`
	Acceptable bool               `json:"-"` // once the rows have been put right by hand, --since lets a repair go on
}

// doubt says why the right answer is not certain.
type doubt string

func (d doubt) Error() string { return string(d) }

func doubtf(format string, args ...any) error { return doubt(fmt.Sprintf(format, args...)) }

// errStale says that another commit has touched what was to be fixed, so the plan has to be made anew.
var errStale = errors.New("the table keeps changing")

// Run plans the repair, and with Apply commits it. The Report of a commit can come with an error.
func Run(ctx context.Context, cat Catalog, files store.Backend, opts Options) (report Report, err error) {
	check := &opts.Check
	check.AllFindings, check.Ref = true, cmp.Or(check.Ref, iceberg.Main)
	check.Engines, check.NoEngines = nil, true // a repair puts faults right, and takes no legal feature out
	for range attempts {
		reads := &watched{Backend: files}
		j := &job{catalog: cat, opts: opts, reads: reads, files: newStage(reads), doubts: map[string]Refusal{}, copies: map[string]*Copy{}, footers: map[string]*footer{}}
		if err = j.plan(ctx); err == nil && opts.Apply && j.update.To != nil {
			err = j.commit(ctx)
		}
		j.Warned = j.warned()
		report = j.Report
		if !errors.Is(err, errStale) {
			break
		}
	}
	return report, err
}

// job is one plan, and the attempts to commit it.
type job struct {
	Report
	catalog Catalog
	opts    Options
	reads   *watched
	files   *stage

	findings []validate.Finding
	results  map[string]validate.Result // of the faulty delete files
	fixable  map[string]bool            // the files that nothing of their own keeps from being fixed
	doubts   map[string]Refusal         // of files that were tried; see also allFixes and rowFixes
	copies   map[string]*Copy
	footers  map[string]*footer
	replay   *replay
	back     *backRows
	draft    *draft

	base   *table
	update catalog.Update  // staged on base
	staged validate.Result // the verdict on the table with it
}

func (j *job) load(ctx context.Context) (*table, error) {
	state, err := j.catalog.Load(ctx)
	if err != nil {
		return nil, err
	}
	return openTable(state, j.files, &j.opts.Check)
}

// commit keeps the findings and the copies across conflicts, so that it can win against a busy writer.
func (j *job) commit(ctx context.Context) error {
	tidy, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(tidyTimeout, cancel) })

	for attempt := 1; ; attempt++ {
		if err := j.files.write(ctx); err != nil {
			return j.abandon(tidy, err)
		}
		err := j.catalog.Commit(ctx, j.base.State, j.update)
		if err == nil && attempt == 1 || errors.Is(err, catalog.ErrHint) {
			j.committed(j.staged)
			return err
		}

		// An error can follow a commit that went through, so only the table can tell.
		now, loadErr := j.load(tidy)
		switch {
		case loadErr != nil && err == nil:
			j.committed(j.staged)
			return nil
		case loadErr != nil:
			return j.unknown(errors.Join(err, loadErr))
		case err == nil || j.happened(now):
			j.committed(now.check(ctx, now.Metadata))
			return nil
		case !errors.Is(err, catalog.ErrRefused) && now.headID() == j.base.headID():
			return j.unknown(err)
		case !errors.Is(err, catalog.ErrConflict) && now.State.Location == j.base.State.Location:
			return j.abandon(tidy, err)
		case attempt == attempts:
			return j.abandon(tidy, fmt.Errorf("other commits came first %d times; try again when the table is quieter", attempts))
		}
		time.Sleep(rand.N(time.Duration(attempt) * backoff))
		if err := j.rebase(ctx); err != nil {
			return j.abandon(tidy, err)
		}
	}
}

func (j *job) happened(now *table) bool {
	if j.Rollback.Chosen() {
		return now.descends(j.update.To.ID) && !now.descends(j.base.headID())
	}
	return now.Snapshot(j.update.To.ID) != nil
}

func (j *job) committed(after validate.Result) {
	j.Committed, j.Old, j.New, j.After = true, j.base.headID(), j.update.To.ID, after
	for _, m := range j.Fixes {
		if m.Copy != nil {
			m.ReplacedBy = m.Copy.Path
		}
	}
}

func (j *job) abandon(ctx context.Context, err error) error {
	j.files.discard(ctx, func(string) bool { return true })
	return fmt.Errorf("%w\nThe table is as it was", err)
}

// unknown leaves the new files in place, as the table may come to need them.
func (j *job) unknown(err error) error {
	return fmt.Errorf("%w\nIt is not known whether snapshot %d was committed. It is safe to run the command again", err, j.update.To.ID)
}
