package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// opener finds the current metadata file of subjects.
type opener struct {
	stores  store.Router
	targets []string // as they were typed
	opts    validate.Options
}

func newOpener(cmd *cobra.Command) (opener, error) {
	opts, err := parseOptions(cmd.Flags())
	return opener{newRouter(cmd.Context()), cmd.Flags().Args(), opts}, err
}

// openOne opens the table of a command that takes a single one.
func openOne(cmd *cobra.Command) (t openTable, _ error) {
	o, err := newOpener(cmd)
	if err != nil {
		return t, err
	}
	subjects, unfound, err := findSubjects(cmd, isPathOrMetadata)
	if err := cmp.Or(err, unfound.Err()); err != nil {
		return t, err
	}
	if len(subjects) != 1 {
		return t, fmt.Errorf("%s stands for %d tables; give one", o.targets[0], len(subjects))
	}
	if t, err = o.open(cmd.Context(), subjects[0]); err != nil {
		return t, fmt.Errorf("%s: %w", t.target, err)
	}
	return t, nil
}

// openTable is what it takes to check a table.
type openTable struct {
	subject
	backend store.Backend
	change  validate.Change // without the metadata itself
	opts    validate.Options
	doubt   error // why another file may be the current one

	target   string // what could not be opened
	unloaded bool   // the error is the catalog's
}

// locate finds the store that holds a subject, and reads nothing from it.
func (o opener) locate(ctx context.Context, s subject) (t openTable, err error) {
	t = openTable{subject: s, opts: o.opts, target: s.name, change: validate.Change{Step: validate.Whole}}
	t.opts.SchemeAliases = maps.Clone(o.opts.SchemeAliases)
	if s.table != nil {
		state, err := s.table.Load(ctx)
		if err != nil {
			t.unloaded = true
			return t, err
		}
		t.target, t.opts.InPlace, t.change.Reload = state.Location, true, s.table.Metadata
		for _, typed := range o.targets {
			implyAlias(t.opts.SchemeAliases, typed, state.Location)
		}
	}
	t.target = store.Unalias(store.Canonical(t.target), t.opts.SchemeAliases)
	t.backend, err = o.stores.For(t.target)
	return t, err
}

func (o opener) open(ctx context.Context, s subject) (openTable, error) {
	t, err := o.locate(ctx, s)
	switch {
	case err != nil:
	case s.table != nil || iceberg.NamedAsMetadata(t.target) || strings.HasSuffix(t.target, ".json"):
		t.change.File, err = t.backend.Open(ctx, t.target)
	case looksLikeName(t.target):
		err = errors.New("there is no such folder; if this is a table's name or a namespace, add --catalog URL or set ICEVET_CATALOG_URL")
	default:
		err = t.openFolder(ctx)
	}
	return t, err
}

func (t *openTable) openFolder(ctx context.Context) error {
	backend, folder := t.backend, t.target
	found, err := catalog.Current(ctx, backend, folder)
	t.change.File, t.doubt = found.Object, found.Doubt
	t.change.Reload = func(ctx context.Context) (*iceberg.Metadata, error) {
		now, err := catalog.Current(ctx, backend, folder)
		if err != nil {
			return nil, err
		}
		return catalog.Read(ctx, now.Object)
	}
	return err
}

// read parses the metadata.
func (t openTable) read(ctx context.Context) (*iceberg.Table, error) {
	m, err := catalog.Read(ctx, t.change.File)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.change.File.URI, err)
	}
	return &iceberg.Table{Metadata: m, Store: t.backend, Locator: m.Locate(t.change.File.URI, t.opts.InPlace, t.opts.SchemeAliases)}, nil
}
