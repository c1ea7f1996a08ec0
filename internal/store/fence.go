package store

import (
	"context"
	"iter"
	"slices"

	"github.com/icevet/icevet/internal/limit"
)

// Fence keeps a Store inside some buckets. Whoever can write table metadata chooses the locations in it,
// and findings quote what is read there.
type Fence struct {
	Store   Backend
	Buckets []string
	Setting string // names the buckets in an error
}

func (f Fence) admit(location string) error {
	if l := Parse(location); !l.Cloud() || !slices.Contains(f.Buckets, l.Host) {
		return Unreadable(limit.Outside, "it is not read, as it lies outside "+f.Setting)
	}
	return nil
}

// Open implements Store.
func (f Fence) Open(ctx context.Context, location string) (Object, error) {
	if err := f.admit(location); err != nil {
		return Object{}, err
	}
	return f.Store.Open(ctx, location)
}

// OpenTail implements TailOpener.
func (f Fence) OpenTail(ctx context.Context, location string, n int64) (Object, []byte, error) {
	if err := f.admit(location); err != nil {
		return Object{}, nil, err
	}
	return OpenTail(ctx, f.Store, location, n)
}

// List implements Lister.
func (f Fence) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	if err := f.admit(folder); err != nil {
		return func(yield func(Object, error) bool) { yield(Object{URI: folder}, err) }
	}
	return f.Store.List(ctx, folder)
}
