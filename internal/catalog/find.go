package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/store"
)

// ErrNoTable is matched by the error of a lookup that read the whole catalog and did not find the table.
var ErrNoTable = errors.New("the catalog has no such table")

// Finder looks tables up. The REST protocol has no lookup by location, so when its guesses fail a Finder
// loads every table. It does that once, and so does not see later changes: make one for each batch of
// lookups. It is not safe for concurrent use.
type Finder struct {
	catalog *REST
	listed  *result[Table]
	scanned *result[placed]
}

// result is what could be read, and why that is not everything.
type result[T any] struct {
	items []T
	err   error
}

// placed is a table and the location that its metadata gives.
type placed struct {
	Table
	location store.Location
}

// Finder returns a Finder that has read nothing yet.
func (r *REST) Finder() *Finder { return &Finder{catalog: r} }

// Find takes a table's name, such as sales.orders, or its location, or one of its files or folders.
func (f *Finder) Find(ctx context.Context, target string) (Table, error) {
	if l := store.Parse(store.Canonical(target)); l.Scheme != "" || strings.HasPrefix(target, "/") {
		return f.byLocation(ctx, l)
	}
	if parts := strings.Split(target, "."); len(parts) > 1 {
		t := Table{parts[:len(parts)-1], parts[len(parts)-1], f.catalog}
		if _, err := t.Load(ctx); !errors.Is(err, fs.ErrNotExist) {
			return t, err
		}
	}
	all := f.list(ctx) // a name may have dots of its own
	return only(slices.DeleteFunc(slices.Clone(all.items), func(t Table) bool { return t.String() != target }), all.err)
}

func (f *Finder) byLocation(ctx context.Context, l store.Location) (Table, error) {
	l.Path = path.Clean(l.Path)
	root := l
	if dir := path.Dir(l.Path); path.Base(dir) == "metadata" && iceberg.NamedAsMetadata(l.Path) {
		root.Path = path.Dir(dir)
	}
	isRoot := func(p placed) bool { return p.pathTo(root) == "/" }
	if f.scanned == nil {
		for _, t := range f.catalog.guesses(ctx, root.Path, "") {
			if p, err := place(ctx, t); err == nil && isRoot(p) { // the scan meets an error again
				return t, nil
			}
		}
	}
	all := f.scan(ctx)
	t, err := only(tablesWhere(all.items, isRoot), all.err)
	if err == nil {
		return t, nil
	}

	nearest := ""
	for _, p := range all.items {
		if rest := p.pathTo(l); rest != "" && (nearest == "" || len(rest) < len(nearest)) {
			nearest = rest
		}
	}
	if nearest == "" {
		return Table{}, err
	}
	switch t, err = only(tablesWhere(all.items, func(p placed) bool { return p.pathTo(l) == nearest }), nil); {
	case err != nil:
		return Table{}, err
	case all.err != nil:
		return Table{}, fmt.Errorf("it lies below %s, but may belong to a table that could not be read, so give the table's name or its exact location: %w", t, all.err)
	case !partOfTable(nearest):
		return Table{}, fmt.Errorf("%w; it lies below %s, so give that name if that is the table you mean", ErrNoTable, t)
	}
	return t, nil
}

// partOfTable reports whether a path below a table's location is that table's own. Any other may be that
// of a table which the catalog has dropped, or does not show to this user.
func partOfTable(rest string) bool {
	if iceberg.TableOf(rest) != "" { // it has a data or metadata folder of its own
		return false
	}
	first, _, _ := strings.Cut(rest[1:], "/")
	file := strings.TrimSuffix(rest, "/")
	return first == "data" || first == "metadata" || strings.Contains(first, "=") ||
		iceberg.FormatByName(file) != "" || iceberg.NamedAsMetadata(file)
}

// pathTo returns the path from the table to l, with a slash at each end, or "" if l lies elsewhere.
func (p placed) pathTo(l store.Location) string {
	l.Path = strings.TrimSuffix(l.Path, "/") + "/"
	if rest, ok := l.Below(p.location); ok {
		return rest
	}
	return ""
}

func tablesWhere(all []placed, is func(placed) bool) (tables []Table) {
	for _, p := range all {
		if is(p) {
			tables = append(tables, p.Table)
		}
	}
	return tables
}

// only takes the tables that fit, and the error of what could not be read.
func only(tables []Table, unread error) (Table, error) {
	switch {
	case len(tables) == 1:
		return tables[0], nil
	case len(tables) > 1:
		return Table{}, fmt.Errorf("it could mean %s or %s", tables[0], tables[1])
	case unread != nil:
		return Table{}, fmt.Errorf("it is not among the tables that could be read: %w", unread)
	}
	return Table{}, fmt.Errorf("%w; give NAMESPACE.TABLE or the table's location, and check --warehouse", ErrNoTable)
}

func (f *Finder) list(ctx context.Context) *result[Table] {
	if f.listed == nil {
		tables, err := f.catalog.Tables(ctx)
		f.listed = &result[Table]{tables, err}
	}
	return f.listed
}

func (f *Finder) scan(ctx context.Context) *result[placed] {
	const parallelLoads = 8
	if f.scanned != nil {
		return f.scanned
	}
	tables := f.list(ctx)
	places, errs := make([]placed, len(tables.items)), make([]error, len(tables.items))
	var group errgroup.Group
	group.SetLimit(parallelLoads)
	for i, t := range tables.items {
		group.Go(func() error {
			places[i], errs[i] = place(ctx, t)
			return nil
		})
	}
	_ = group.Wait()
	f.scanned = &result[placed]{}
	var failures Failures
	for i, t := range tables.items {
		failures.Add(t.String(), errs[i])
		if errs[i] == nil {
			f.scanned.items = append(f.scanned.items, places[i])
		}
	}
	f.scanned.err = errors.Join(tables.err, failures.Err())
	return f.scanned
}

func place(ctx context.Context, t Table) (placed, error) {
	state, err := t.load(ctx, "?snapshots=refs") // spares the catalog the table's history
	if err != nil {
		return placed{}, err
	}
	m, err := state.Parse()
	if err == nil && m.Location == "" {
		err = errors.New("its metadata has no location")
	}
	if err != nil {
		return placed{}, err
	}
	return placed{t, store.Parse(m.Location)}, nil
}
