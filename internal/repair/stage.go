package repair

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/store"
)

const parallelFiles = 16

// stage is a store with new files laid over it, which stay in memory until they are written. Their names
// are random, and it removes no others.
type stage struct {
	store.Backend // whose listings leave out the new files, none of which is a data file

	mu    sync.Mutex
	files map[string]*stagedFile // by location
}

type stagedFile struct {
	data    []byte
	written bool // or tried
}

func newStage(files store.Backend) *stage {
	return &stage{Backend: files, files: map[string]*stagedFile{}}
}

func (s *stage) add(location string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[location] = &stagedFile{data: data}
}

func (s *stage) Open(ctx context.Context, location string) (store.Object, error) {
	s.mu.Lock()
	f := s.files[location]
	s.mu.Unlock()
	if f != nil {
		return store.InMemory(location, f.data), nil
	}
	return s.Backend.Open(ctx, location)
}

// write stores the files that are still only in memory, and reads each back.
func (s *stage) write(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for location, f := range s.files {
		if f.written || ctx.Err() != nil {
			continue
		}
		f.written = true
		group.Go(func() error {
			// ErrExist can come from the store's own retry; what is there decides.
			if err := s.Put(ctx, location, f.data); err != nil && !errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("writing %s: %w", location, err)
			}
			stored, err := readAll(ctx, s.Backend, location)
			if err == nil && !bytes.Equal(stored, f.data) {
				err = errors.New("it is not what was written")
			}
			if err != nil {
				return fmt.Errorf("reading back %s: %w", location, err)
			}
			return nil
		})
	}
	interrupted := ctx.Err()
	if err := group.Wait(); err != nil {
		return err
	}
	return interrupted
}

// discard forgets the chosen files, and removes those that were written. One that stays is a harmless orphan.
func (s *stage) discard(ctx context.Context, chosen func(location string) bool) {
	var group errgroup.Group
	group.SetLimit(parallelFiles)
	for location, f := range s.files {
		if !chosen(location) {
			continue
		}
		delete(s.files, location)
		if f.written {
			group.Go(func() error { return s.Remove(ctx, location) })
		}
	}
	_ = group.Wait()
}

func readAll(ctx context.Context, files store.Store, location string) ([]byte, error) {
	obj, err := files.Open(ctx, location)
	if err != nil || obj.Size == 0 {
		return nil, err
	}
	data := make([]byte, obj.Size)
	return data, obj.Source.ReadRange(ctx, data, 0)
}
