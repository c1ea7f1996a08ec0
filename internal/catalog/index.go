package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/icevet/icevet/internal/store"
)

const (
	// listedFor is how long a listing of the tables is good for, and placedFor how long what a load has said is.
	listedFor, placedFor = time.Minute, time.Hour
	// A result waits so long for a guess at its table's name, and once in each listedFor so long for a search.
	guessWait, searchWait = 250 * time.Millisecond, 3 * time.Second
)

// Index finds the tables of a catalog by their location. The REST protocol has no such lookup, so where a guess
// fails it loads every table once. A search ends with its caller's request, and the next goes on from there. It is
// safe for concurrent use.
type Index struct {
	Config  Config
	Aliases map[string]string

	rest      atomic.Pointer[REST]
	searching *semaphore.Weighted

	mu       sync.Mutex
	byName   map[string]*indexed
	byPlace  map[string]*indexed
	missed   map[string]time.Time // places that a whole search did not find
	listed   time.Time
	searched time.Time // for a result's name
}

type indexed struct {
	Table
	place  string
	loaded time.Time // zero if it has only been listed
}

// NewIndex makes no call to the catalog.
func NewIndex(c Config, aliases map[string]string) *Index {
	return &Index{
		Config: c, Aliases: aliases, searching: semaphore.NewWeighted(1),
		byName: map[string]*indexed{}, byPlace: map[string]*indexed{}, missed: map[string]time.Time{},
	}
}

// placeOf is the same for all spellings of a location's scheme.
func placeOf(l store.Location) string { return l.Host + strings.TrimRight(l.Path, "/") }

func (x *Index) connect(ctx context.Context) (rest *REST, err error) {
	rest = x.rest.Load()
	if rest == nil {
		if rest, err = Connect(ctx, x.Config); err == nil {
			x.rest.Store(rest)
		}
	}
	return rest, err
}

// note takes where a table is. The empty place is that of one which is gone.
func (x *Index) note(t Table, place string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.forget(t.String())
	if place != "" {
		x.byName[t.String()] = &indexed{t, place, time.Now()}
		x.byPlace[place] = x.byName[t.String()]
	}
}

func (x *Index) forget(name string) {
	if old := x.byName[name]; old != nil && x.byPlace[old.place] == old {
		delete(x.byPlace, old.place)
	}
	delete(x.byName, name)
}

func (x *Index) at(location string) (t Table, found bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if known := x.byPlace[placeOf(store.Parse(location))]; known != nil {
		return known.Table, true
	}
	return t, false
}

// Known returns a table's name if that takes no call.
func (x *Index) Known(location string) string {
	if t, found := x.at(location); found {
		return t.String()
	}
	return ""
}

// Soon returns a table's name if the catalog gives it at once.
func (x *Index) Soon(ctx context.Context, location, uuid string) string {
	x.mu.Lock()
	place := placeOf(store.Parse(location))
	unknown := x.byPlace[place] == nil && time.Since(x.missed[place]) > placedFor
	search := unknown && time.Since(x.searched) > listedFor
	if search {
		x.searched = time.Now()
	}
	x.mu.Unlock()
	switch {
	case search:
		ctx, cancel := context.WithTimeout(ctx, searchWait)
		defer cancel()
		_ = x.find(ctx, location, uuid, placedFor) // the name is known if it came
	case unknown:
		ctx, cancel := context.WithTimeout(ctx, guessWait)
		defer cancel()
		x.guess(ctx, location, uuid)
	}
	return x.Known(location)
}

func (x *Index) guess(ctx context.Context, location, uuid string) {
	rest, err := x.connect(ctx)
	if err != nil {
		return
	}
	for _, t := range rest.guesses(ctx, store.Parse(location).Path, uuid) {
		if x.Known(location) == "" {
			_ = x.place(ctx, t) // a search meets the error again
		}
	}
}

func (x *Index) place(ctx context.Context, t Table) error {
	p, err := place(ctx, t)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		x.note(t, "")
	case err != nil:
		return fmt.Errorf("%s: %w", t, err)
	default:
		x.note(t, placeOf(p.location))
	}
	return nil
}

// find fails with ErrNoTable only if every table has been loaded within the given age.
func (x *Index) find(ctx context.Context, location, uuid string, age time.Duration) error {
	if x.Known(location) == "" {
		x.guess(ctx, location, uuid)
	}
	if x.Known(location) != "" {
		return nil
	}
	if err := x.searching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer x.searching.Release(1)
	started := time.Now()
	var listErr error
	if x.Known(location) == "" && (x.listedSince() > listedFor || age < placedFor) {
		_, listErr = x.All(ctx)
	}
	const parallelLoads = 8
	var loads errgroup.Group
	loads.SetLimit(parallelLoads)
	for _, t := range x.loadedBefore(started.Add(-age)) {
		if ctx.Err() == nil && x.Known(location) == "" {
			loads.Go(func() error { return x.place(ctx, t) })
		}
	}
	err := errors.Join(loads.Wait(), listErr, ctx.Err())
	if x.Known(location) != "" {
		return nil
	}
	if err != nil {
		return fmt.Errorf("it is not among the tables that could be read: %v", err) //nolint:errorlint // no cause may pass for the table's own
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.missed[placeOf(store.Parse(location))] = started
	return ErrNoTable
}

func (x *Index) listedSince() time.Duration {
	x.mu.Lock()
	defer x.mu.Unlock()
	return time.Since(x.listed)
}

// loadedBefore starts with the tables that have never been loaded.
func (x *Index) loadedBefore(limit time.Time) (tables []Table) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, t := range slices.SortedFunc(maps.Values(x.byName), func(a, b *indexed) int { return a.loaded.Compare(b.loaded) }) {
		if t.loaded.Before(limit) {
			tables = append(tables, t.Table)
		}
	}
	return tables
}

// All returns the name of every table. With an error it still returns those that could be listed.
func (x *Index) All(ctx context.Context) (names []string, err error) {
	rest, err := x.connect(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := rest.Tables(ctx)
	x.mu.Lock()
	defer x.mu.Unlock()
	gone := maps.Clone(x.byName)
	for _, t := range tables {
		names = append(names, t.String())
		delete(gone, t.String())
		if x.byName[t.String()] == nil {
			x.byName[t.String()] = &indexed{Table: t}
		}
	}
	if err != nil {
		return names, err
	}
	for name := range gone {
		x.forget(name)
	}
	x.listed = time.Now()
	return names, nil
}

// At loads the table at a location. If it has been in the catalog, ErrNoTable rests on fresh answers alone.
func (x *Index) At(ctx context.Context, location, uuid string, wasThere bool) (*Head, error) {
	age := placedFor
	if wasThere {
		age = listedFor
	}
	for range 2 { // the table may have been renamed since it was found
		if err := x.find(ctx, location, uuid, age); err != nil {
			return nil, err
		}
		t, found := x.at(location)
		if !found {
			continue
		}
		h, err := x.load(ctx, t, []string{store.Parse(location).Host})
		if err != nil && !errors.Is(err, fs.ErrNotExist) || x.Known(location) == t.String() {
			return h, err
		}
		age = listedFor
	}
	return nil, errors.New("the table keeps moving")
}

// Named loads a table by its name. One in the given buckets is read there, whatever scheme it records.
func (x *Index) Named(ctx context.Context, name string, buckets []string) (*Head, error) {
	rest, err := x.connect(ctx)
	if err != nil {
		return nil, err
	}
	if parts := strings.Split(name, "."); len(parts) > 1 {
		if h, err := x.load(ctx, Table{parts[:len(parts)-1], parts[len(parts)-1], rest}, buckets); !errors.Is(err, fs.ErrNotExist) {
			return h, err
		}
	}
	t, err := rest.Finder().Find(ctx, name) // it may have dots of its own
	if err != nil {
		return nil, err
	}
	return x.load(ctx, t, buckets)
}

func (x *Index) load(ctx context.Context, t Table, buckets []string) (*Head, error) {
	state, err := t.Load(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		x.note(t, "")
	}
	if err != nil {
		return nil, err
	}
	m, err := state.Parse()
	if err != nil {
		return nil, err
	}
	x.note(t, placeOf(store.Parse(m.Location)))
	uri := store.Unalias(state.Location, x.Aliases)
	l := store.Parse(uri)
	if l.Host != "" && slices.Contains(buckets, l.Host) {
		uri = "gs://" + l.Host + l.Path
	}
	file := store.Object{URI: uri, Size: int64(len(state.Metadata))}
	return &Head{Metadata: m, File: file, Table: m.Locate(uri, true, x.Aliases).Name(uri), Name: t.String(), InPlace: l.Cloud()}, nil
}
