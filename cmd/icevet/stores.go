package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"strings"
	"sync"

	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/gcs"
	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/validate"
)

// cloudReads is how many objects of a bucket are read at a time.
const cloudReads = 32

func newRouter(ctx context.Context) store.Router {
	return store.Router{Local: local.Store{}, Cloud: sync.OnceValues(func() (store.Backend, error) { return gcs.New(ctx) })}
}

func asFolder(target string) string { return strings.TrimSuffix(target, "/") + "/" }

// objects yields the file that target names, or else those in that folder, or else those with that prefix.
func objects(ctx context.Context, router store.Router, target string) iter.Seq2[validate.Object, error] {
	return func(yield func(validate.Object, error) bool) {
		p, err := router.For(target)
		if err != nil {
			yield(validate.Object{URI: target}, err)
			return
		}
		l, prefixes := store.Parse(target), []string{asFolder(target), target}
		if info, err := os.Stat(l.Path); l.Local() && (err != nil || !info.IsDir()) || l.Cloud() && l.Name() != "" && asFolder(target) != target {
			if obj, err := p.Open(ctx, target); l.Local() || !errors.Is(err, fs.ErrNotExist) {
				obj.URI = cmp.Or(obj.URI, target)
				yield(obj, err)
				return
			}
		}
		for _, prefix := range prefixes {
			found := false
			for obj, err := range p.List(ctx, prefix) {
				found = true
				if !yield(obj, err) {
					return
				}
			}
			if found {
				return
			}
		}
		yield(validate.Object{URI: target}, errors.New("there are no files here"))
	}
}

// implyAlias takes a target in Cloud Storage, and the location that a catalog has for that table. If this
// is the same bucket under another scheme, the user has said that both open it.
func implyAlias(aliases map[string]string, target, recorded string) {
	if typed, l := store.Parse(target), store.Parse(recorded); typed.Cloud() && !l.Cloud() && l.Host == typed.Host && aliases[l.Scheme] == "" {
		aliases[l.Scheme] = "gs"
	}
}
