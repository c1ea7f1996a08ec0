// Package gcs reads and writes Cloud Storage. It honours STORAGE_EMULATOR_HOST.
//
// Every call has a deadline and a few quick retries. An error matches fs.ErrNotExist, fs.ErrPermission
// or store.ErrUnreadable; any other may pass.
package gcs

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
)

const (
	callTimeout  = 30 * time.Second
	attempts     = 4
	pageSize     = 1000
	maxNameBytes = 1024 // Cloud Storage's limit
)

// Store is a Cloud Storage client. It is safe for concurrent use.
type Store struct {
	client *storage.Client
}

// New connects with the application default credentials.
func New(ctx context.Context) (*Store, error) {
	// The client keeps its context to refresh tokens.
	ctx = context.WithoutCancel(ctx)
	web, err := newHTTPClient(ctx)
	if err != nil {
		return nil, fmt.Errorf("connecting to Cloud Storage: %w", err)
	}
	client, err := storage.NewClient(ctx, option.WithHTTPClient(web), storage.WithJSONReads())
	if err != nil {
		return nil, fmt.Errorf("connecting to Cloud Storage: %w", err)
	}
	client.SetRetry(storage.WithMaxAttempts(attempts),
		storage.WithBackoff(gax.Backoff{Initial: 100 * time.Millisecond, Multiplier: 3, Max: time.Second}))
	return &Store{client}, nil
}

// Close releases the client.
func (s *Store) Close() error { return s.client.Close() }

// split takes gs://bucket/name apart. The name may be empty, and is not percent-decoded.
func split(location string) (bucket, name string, err error) {
	l := store.Parse(location)
	if !l.Cloud() {
		err = store.Unreadable(limit.Outside, fmt.Sprintf("%q is not a gs:// location", location))
	}
	return l.Host, l.Name(), err
}

// Open finds the live generation of the object at a gs:// location.
func (s *Store) Open(ctx context.Context, location string) (store.Object, error) {
	bucket, name, err := split(location)
	if err != nil {
		return store.Object{}, err
	}
	return s.Stat(ctx, bucket, name, 0)
}

// Stat finds one generation of an object, or with 0 the live one.
func (s *Store) Stat(ctx context.Context, bucket, name string, generation int64) (store.Object, error) {
	if !ValidName(name) {
		return store.Object{}, classify(storage.ErrObjectNotExist)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	handle := s.client.Bucket(bucket).Object(name)
	if generation > 0 {
		handle = handle.Generation(generation)
	}
	attrs, err := handle.Attrs(ctx)
	if err != nil {
		return store.Object{}, classify(err)
	}
	return s.Object(Attrs{bucket, name, attrs.Generation, attrs.Size, attrs.ContentEncoding}), nil
}

// ValidName reports whether Cloud Storage allows an object of this name.
func ValidName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= maxNameBytes &&
		utf8.ValidString(name) && !strings.ContainsAny(name, "\r\n")
}

// List yields, in name order and a page at a time, the objects whose location starts with prefix. End the
// prefix with a slash to mean a folder. An error is the last thing yielded.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		bucket, name, err := split(prefix)
		if err != nil {
			yield(store.Object{URI: prefix}, err)
			return
		}
		for token, first := "", true; first || token != ""; first = false {
			page, next, err := s.page(ctx, bucket, name, token, pageSize)
			if err != nil {
				yield(store.Object{URI: prefix}, fmt.Errorf("listing %s: %w", prefix, err))
				return
			}
			for _, o := range page {
				if !yield(s.Object(Attrs{bucket, o.Name, o.Generation, o.Size, o.ContentEncoding}), nil) {
					return
				}
			}
			token = next
		}
	}
}

func (s *Store) page(ctx context.Context, bucket, prefix, token string, size int) (page []*storage.ObjectAttrs, next string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := &storage.Query{Prefix: prefix, Projection: storage.ProjectionNoACL}
	if err := query.SetAttrSelection([]string{"Name", "Generation", "Size", "ContentEncoding", "Metadata"}); err != nil {
		return nil, "", err
	}
	next, err = iterator.NewPager(s.client.Bucket(bucket).Objects(ctx, query), size, token).NextPage(&page)
	return page, next, classify(err)
}
