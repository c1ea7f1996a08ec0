// Package local reads and writes files on this machine as objects.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
)

// Store opens paths and file: locations, and nothing else.
type Store struct{}

// Open implements store.Store.
func (Store) Open(_ context.Context, location string) (store.Object, error) {
	path, err := pathOf(location)
	if err != nil {
		return store.Object{}, err
	}
	return stat(path)
}

func pathOf(location string) (string, error) {
	l := store.Parse(location)
	if !l.Local() {
		return "", fmt.Errorf("%w: it lies outside the table's folder, and is not a local file", store.ErrUnreadable)
	}
	return l.Path, nil
}

func stat(path string) (store.Object, error) {
	obj := store.Object{URI: path, Source: file(path)}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return obj, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return obj, err
	case !info.Mode().IsRegular(): // a pipe would never end
		return obj, store.Unreadable(limit.Unsupported, path+" is not a regular file")
	}
	obj.Size = info.Size()
	return obj, nil
}

type file string

func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or Go sets the flag and clears it again, in four system calls
}

func (path file) ReadRange(_ context.Context, p []byte, off int64) error {
	f, err := open(string(path))
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.ReadAt(p, off); errors.Is(err, io.EOF) {
		return store.Unreadable(limit.Gone, "the file shrank while it was read")
	}
	return err
}

// List implements store.Lister. It follows links to files, and a link to a folder only if that is the one given.
func (Store) List(_ context.Context, folder string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) { walk(store.Parse(folder).Path, yield) }
}

// walk reads a folder in batches: filepath.WalkDir would hold all of its names.
func walk(dir string, yield func(store.Object, error) bool) bool {
	const batch = 1024
	f, err := open(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || yield(store.Object{URI: dir}, err)
	}
	defer f.Close()
	for {
		entries, err := f.Readdir(batch) // asks by the name in the open folder, which costs less than by the path
		slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
		for _, entry := range entries {
			path := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + entry.Name()
			var more bool
			switch {
			case entry.IsDir():
				more = walk(path, yield)
			case entry.Mode().IsRegular():
				more = yield(store.Object{URI: path, Source: file(path), Size: entry.Size()}, nil)
			default:
				more = yield(stat(path))
			}
			if !more {
				return false
			}
		}
		if err != nil {
			return errors.Is(err, io.EOF) || yield(store.Object{URI: dir}, err)
		}
	}
}
