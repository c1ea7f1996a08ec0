package gcs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"cloud.google.com/go/storage"
)

// Document is a small object that is replaced whole, by whoever read it last.
type Document struct {
	Marker
	Data       []byte
	Generation int64     // 0 if there is none yet
	Spent      time.Time // its custom time, from which a lifecycle rule may count; zero for none
}

// Get returns a document's Data and Generation, in one request. Both are zero if it is not there.
func (s *Store) Get(ctx context.Context, bucket, name string) (Document, error) {
	d := Document{Marker: Marker{Name: name}}
	r, err := s.client.Bucket(bucket).Object(name).NewReader(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return d, nil
	} else if err != nil {
		return d, classify(err)
	}
	defer r.Close()
	d.Generation = r.Attrs.Generation
	d.Data, err = io.ReadAll(r)
	return d, classify(err)
}

// Swap writes a document if the stored one still has its Generation. The error matches fs.ErrExist if another
// write came first or too shortly before, or if an earlier try of this very call got through.
func (s *Store) Swap(ctx context.Context, bucket string, d Document) error {
	w := s.client.Bucket(bucket).Object(d.Name).If(storage.Conditions{GenerationMatch: d.Generation, DoesNotExist: d.Generation == 0}).Retryer(notWhenThrottled).NewWriter(ctx)
	w.ContentType, w.CacheControl, w.Metadata, w.CustomTime = "application/json", "no-store", d.Fields, d.Spent
	w.ChunkSize = len(d.Data) + 1
	_, err := w.Write(d.Data)
	err = cmp.Or(err, w.Close())
	if throttled(err) {
		return fault{"Cloud Storage takes one write of an object each second", fs.ErrExist}
	}
	return classify(err)
}

func throttled(err error) bool { return answered(err, http.StatusTooManyRequests) }

// notWhenThrottled leaves it to the caller to read the document again, which may make the write needless.
var notWhenThrottled = storage.WithErrorFunc(func(err error) bool { return !throttled(err) && storage.ShouldRetry(err) })

// Markers returns the names and custom metadata of the objects under prefix.
func (s *Store) Markers(ctx context.Context, bucket, prefix string) (markers []Marker, err error) {
	for token := ""; ; {
		page, next, err := s.page(ctx, bucket, prefix, token, pageSize)
		if err != nil {
			return nil, err
		}
		for _, o := range page {
			markers = append(markers, Marker{o.Name, o.Metadata})
		}
		token = next
		if token == "" {
			return markers, nil
		}
	}
}
