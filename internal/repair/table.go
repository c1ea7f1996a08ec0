package repair

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/deletes"
	"github.com/icevet/icevet/validate/scan"
)

// table is one state of the table, with the means to read it.
type table struct {
	*iceberg.Table
	State catalog.State
	files *stage
	opts  *validate.Options // the job's

	// What has been read.
	views         map[int64]*view
	manifests     map[iceberg.Listing]*manifest
	positions     map[iceberg.Key]*deletes.File
	positionBytes int64
}

func openTable(state catalog.State, files *stage, opts *validate.Options) (*table, error) {
	m, err := state.Parse()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", state.Location, err)
	}
	return &table{
		Table: &iceberg.Table{Metadata: m, Locator: m.Locate(state.Location, opts.InPlace, opts.SchemeAliases), Store: files},
		State: state, files: files, opts: opts,
		views: map[int64]*view{}, manifests: map[iceberg.Listing]*manifest{}, positions: map[iceberg.Key]*deletes.File{},
	}, nil
}

// check judges the whole table in some state.
func (t *table) check(ctx context.Context, state *iceberg.Metadata) validate.Result {
	return validate.Check(ctx, t.files, validate.Change{Step: validate.Whole, After: state, File: t.file()}, *t.opts)
}

// scanner reads rows by the current schema. Done gives its memory back.
func (t *table) scanner(ctx context.Context) (s *scan.Scanner, done func()) {
	budget := limit.ForTable(ctx, time.Time{}, limit.TableMemory)
	return &scan.Scanner{Table: t.Table, Schema: t.ReadBy(nil), AtOnce: limit.FilesAtOnce, Reserve: budget.Reserve}, budget.Release
}

func (t *table) file() store.Object { return store.InMemory(t.State.Location, t.State.Metadata) }

// with returns the state that an update gives.
func (t *table) with(u catalog.Update) (*iceberg.Metadata, error) {
	return t.Apply(u.Steps(t.Metadata))
}

// after returns the table in that state, to read a staged snapshot back.
func (t *table) after(u catalog.Update) (*table, error) {
	m, err := t.with(u)
	staged := *t
	staged.Table = &iceberg.Table{Metadata: m, Locator: t.Locator, Store: t.Store}
	staged.views = map[int64]*view{}
	return &staged, err
}

// headID is the snapshot that the branch under repair is at.
func (t *table) headID() int64 { return t.Head(t.opts.Ref) }

// since returns the branch's snapshots after the given one, newest first.
func (t *table) since(id int64) (later []*iceberg.Snapshot) {
	for s := range t.Ancestors(t.headID()) {
		if s.ID == id {
			break
		}
		later = append(later, s)
	}
	return later
}

// descends reports whether the branch is at a snapshot, or has gone on from there.
func (t *table) descends(id int64) bool {
	return slices.ContainsFunc(slices.Collect(t.Ancestors(t.headID())), func(s *iceberg.Snapshot) bool { return s.ID == id })
}

// folder returns where new files of a kind belong. A copy of a table takes them inside its own folder,
// whatever its properties say.
func (t *table) folder(property, usual string) string {
	if property != "" && t.Locator.Root == "" {
		return strings.TrimRight(property, "/")
	}
	return strings.TrimRight(t.Location, "/") + "/" + usual
}

// beside returns the folder for the copy of a delete file: the file's own, if that is in the table's data folder.
func (t *table) beside(old string) string {
	data := t.folder(t.Properties.Text(iceberg.DataPathKey), "data")
	if rest, ok := store.Parse(old).Below(store.Parse(data)); ok && path.Clean(rest) == rest {
		return data + strings.TrimSuffix(path.Dir(rest), "/")
	}
	return data
}

// put stages a new file.
func (t *table) put(recorded string, data []byte) { t.files.add(t.Locator.Locate(recorded), data) }

// newPath names a new delete file that stands for, or belongs to, another file.
func (t *table) newPath(other, format string) string {
	return fmt.Sprintf("%s/%s-repaired-deletes.%s", t.beside(other), uuid.New(), strings.ToLower(format))
}
