package gcs

import (
	"context"
	"io"
	"net/http"

	"cloud.google.com/go/storage"

	"github.com/icevet/icevet/internal/store"
)

// OpenTail implements store.TailOpener.
func (s *Store) OpenTail(ctx context.Context, location string, n int64) (store.Object, []byte, error) {
	bucket, name, err := split(location)
	if err != nil {
		return store.Object{}, nil, err
	} else if !ValidName(name) {
		return store.Object{}, nil, classify(storage.ErrObjectNotExist)
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout(n))
	defer cancel()
	r, err := s.client.Bucket(bucket).Object(name).NewRangeReader(ctx, -n, -1)
	if answered(err, http.StatusRequestedRangeNotSatisfiable) { // it is empty
		obj, err := s.Stat(ctx, bucket, name, 0)
		return obj, nil, err
	} else if err != nil {
		return store.Object{}, nil, classify(err)
	}
	defer r.Close()
	if r.Attrs.Decompressed || r.Attrs.ContentEncoding == "gzip" {
		return store.Object{}, nil, errGzip
	}
	obj := s.Object(Attrs{Bucket: bucket, Name: name, Generation: r.Attrs.Generation, Size: r.Attrs.Size})
	if r.Attrs.StartOffset != max(0, obj.Size-n) { // the range was ignored
		return obj, nil, nil
	}
	tail := make([]byte, min(n, max(0, obj.Size)))
	if _, err := io.ReadFull(r, tail); err != nil {
		return store.Object{}, nil, classify(err)
	}
	return obj, tail, nil
}
