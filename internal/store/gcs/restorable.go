package gcs

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"
)

// Restorable looks for a noncurrent or a soft-deleted generation of an object.
func (s *Store) Restorable(ctx context.Context, location string) (string, error) {
	bucket, name, err := split(location)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, query := range []*storage.Query{{Prefix: name, Versions: true}, {Prefix: name, SoftDeleted: true}} {
		first, err := s.client.Bucket(bucket).Objects(ctx, query).Next() // a name sorts before those that start with it
		noSoftDelete := query.SoftDeleted && answered(err, http.StatusBadRequest)
		switch {
		case errors.Is(err, iterator.Done) || noSoftDelete:
		case err != nil:
			return "", classify(err)
		case first.Name == name:
			return strconv.FormatInt(first.Generation, 10), nil
		}
	}
	return "", nil
}
