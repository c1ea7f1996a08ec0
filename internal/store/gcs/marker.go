package gcs

import (
	"context"
)

// Marker is what a listing shows of an object: its name and its custom metadata.
type Marker struct {
	Name   string
	Fields map[string]string
}

// First returns the marker whose name sorts first under prefix, or the zero Marker.
func (s *Store) First(ctx context.Context, bucket, prefix string) (Marker, error) {
	page, _, err := s.page(ctx, bucket, prefix, "", 1)
	if err != nil || len(page) == 0 {
		return Marker{}, err
	}
	return Marker{page[0].Name, page[0].Metadata}, nil
}
