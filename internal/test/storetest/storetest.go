// Package storetest tests what every store.Backend must do.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
)

// folder is an empty folder of a Backend.
type folder struct {
	store.Backend
	t    *testing.T
	root string // ends in a slash
}

func (f folder) put(name, content string) {
	f.t.Helper()
	if err := f.Put(f.t.Context(), f.root+name, []byte(content)); err != nil {
		f.t.Fatalf("writing %q: %v", name, err)
	}
}

func (f folder) open(name string) store.Object {
	f.t.Helper()
	obj, err := f.Open(f.t.Context(), f.root+name)
	if err != nil || obj.URI != f.root+name {
		f.t.Fatalf("%q opened as %q, %v", name, obj.URI, err)
	}
	return obj
}

func (f folder) read(obj store.Object, off, n int64) string {
	f.t.Helper()
	p := make([]byte, n)
	if n > 0 {
		if err := obj.Source.ReadRange(f.t.Context(), p, off); err != nil {
			f.t.Fatalf("reading %s: %v", obj.URI, err)
		}
	}
	return string(p)
}

// list returns the contents of the files below a subfolder, by their names.
func (f folder) list(name string) map[string]string {
	f.t.Helper()
	files := map[string]string{}
	for obj, err := range f.List(f.t.Context(), f.root+name) {
		if err != nil {
			f.t.Fatalf("listing %q: %v", name, err)
		}
		files[strings.TrimPrefix(obj.URI, f.root)] += f.read(obj, 0, obj.Size)
	}
	return files
}

func (f folder) want(err, kind error, cause limit.Cause) {
	f.t.Helper()
	if !errors.Is(err, kind) || store.Failure(err).Cause != cause {
		f.t.Errorf("got %v; want %v with cause %q", err, kind, cause)
	}
}

var contract = map[string]func(*testing.T, context.Context, folder){
	"ranges": func(t *testing.T, _ context.Context, f folder) {
		content := strings.Repeat("0123456789", 60_000)
		f.put("a", content)
		obj, size := f.open("a"), int64(len(content))
		for _, r := range [][2]int64{{0, 1}, {3, 4}, {size - 1, 1}, {1, size - 2}, {0, size}} {
			if obj.Size != size || f.read(obj, r[0], r[1]) != content[r[0]:][:r[1]] {
				t.Errorf("%d bytes at offset %d of %d are wrong", r[1], r[0], obj.Size)
			}
		}
	},
	"names are taken literally": func(t *testing.T, _ context.Context, f folder) {
		want := map[string]string{}
		for _, name := range []string{"a b", "a%20b", "a+b", "a?b#c", "day=1%2F2/a", "é/注"} {
			want[name] = "[" + name + "]"
			f.put(name, want[name])
		}
		for name, content := range want {
			if obj := f.open(name); f.read(obj, 0, obj.Size) != content {
				t.Errorf("%q holds another file", name)
			}
		}
		if got := f.list(""); !maps.Equal(got, want) {
			t.Errorf("listed %q", got)
		}
	},
	"a listing is of one folder, at any depth": func(t *testing.T, ctx context.Context, f folder) {
		want := map[string]string{"t/a": "1", "t/empty": "", "t/x/y/b": "22"}
		for name, content := range want {
			f.put(name, content)
		}
		f.put("t2/a", "3")
		if got := f.list("t/"); !maps.Equal(got, want) {
			t.Errorf("listed %q, want %q", got, want)
		}
		if none, ofAFile := f.list("none/"), f.list("t/a/"); len(none)+len(ofAFile) > 0 {
			t.Errorf("listed %q and %q in folders that are not there", none, ofAFile)
		}
		for range f.List(ctx, f.root) {
			break // the runtime panics if the listing goes on
		}
	},
	"of racing writers one wins": func(t *testing.T, ctx context.Context, f folder) {
		errs := make([]error, 8)
		var group sync.WaitGroup
		for i := range errs {
			group.Go(func() { errs[i] = f.Put(ctx, f.root+"a", fmt.Append(nil, i)) })
		}
		group.Wait()
		winner := slices.Index(errs, nil)
		for i, err := range errs {
			if i != winner && !errors.Is(err, fs.ErrExist) {
				t.Errorf("writer %d: %v", i, err)
			}
		}
		if got := f.list(""); !maps.Equal(got, map[string]string{"a": fmt.Sprint(winner)}) {
			t.Errorf("writer %d won, and the folder holds %q", winner, got)
		}
	},
	"what is not there is gone": func(t *testing.T, ctx context.Context, f folder) {
		f.put("a", "abc")
		f.put("b", "abc")
		obj := f.open("a")
		if err := f.Remove(ctx, obj.URI); err != nil {
			t.Fatal(err)
		}
		f.want(obj.Source.ReadRange(ctx, make([]byte, 1), 0), fs.ErrNotExist, limit.Gone)
		f.want(f.Remove(ctx, obj.URI), fs.ErrNotExist, limit.Gone)
		for _, name := range []string{"a", "none/a", "b/a"} {
			_, err := f.Open(ctx, f.root+name)
			f.want(err, fs.ErrNotExist, limit.Gone)
		}
		f.put("a", "the name is free again")
	},
	"another store's locations are outside": func(_ *testing.T, ctx context.Context, f folder) {
		for _, location := range []string{"s3://lake/a", "gs:///a", "file://elsewhere/a"} {
			_, err := f.Open(ctx, location)
			f.want(err, store.ErrUnreadable, limit.Outside)
			f.want(f.Put(ctx, location, nil), store.ErrUnreadable, limit.Outside)
		}
	},
}

// Run tests a backend. For each test, start returns it and an empty folder, which ends in a slash.
func Run(t *testing.T, start func(*testing.T) (backend store.Backend, root string)) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) {
			backend, root := start(t)
			test(t, t.Context(), folder{backend, t, root})
		})
	}
}
