// Package embedded runs Cloud Storage, Pub/Sub and Slack on 127.0.0.1, for the demo.
// It panics where it cannot start or is misused, as net/http/httptest does.
package embedded

import (
	"strings"
	"sync/atomic"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// GCS is fake-gcs-server, in memory.
type GCS struct {
	*fakestorage.Server
	Addr string
}

// NewGCS starts the service with the given empty buckets.
func NewGCS(buckets ...string) *GCS {
	server := must(fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1"}))
	for _, name := range buckets {
		server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
	}
	return &GCS{server, strings.TrimPrefix(server.URL(), "http://")}
}

// Put stores an object at gs://bucket/name, making the bucket if need be, and returns its generation.
func (g *GCS) Put(uri string, content []byte) int64 {
	bucket, name, _ := strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
	generation := generations.Add(1)
	g.CreateObject(fakestorage.Object{
		ObjectAttrs: fakestorage.ObjectAttrs{BucketName: bucket, Name: name, Generation: generation},
		Content:     content,
	})
	return generation
}

var generations atomic.Int64

func must[T any](v T, err error) T {
	if err != nil {
		panic("embedded: " + err.Error())
	}
	return v
}
