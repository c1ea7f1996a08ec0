package gcs

import (
	"cmp"
	"context"

	"cloud.google.com/go/storage"
)

// Put writes an object if its name is free. Otherwise the error matches fs.ErrExist, which can also
// mean that an earlier try of this very call got through.
func (s *Store) Put(ctx context.Context, location string, data []byte) error {
	bucket, name, err := split(location)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout(int64(len(data))))
	defer cancel()
	w := s.client.Bucket(bucket).Object(name).If(storage.Conditions{DoesNotExist: true}).NewWriter(ctx)
	w.ContentType = "application/octet-stream"
	w.ChunkSize = min(w.ChunkSize, len(data)+1) // a buffer keeps retries on, and need be no larger
	_, err = w.Write(data)
	return classify(cmp.Or(err, w.Close()))
}

// Remove deletes an object.
func (s *Store) Remove(ctx context.Context, location string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	bucket, name, _ := split(location)
	return classify(s.client.Bucket(bucket).Object(name).Delete(ctx))
}
