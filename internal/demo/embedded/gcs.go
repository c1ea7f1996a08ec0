// Package embedded runs Cloud Storage, Pub/Sub and Slack on 127.0.0.1, for the demo and the tests.
// It panics where it cannot start or is misused, as net/http/httptest does.
package embedded

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// Owner points the clients at a service and ends it. A testing.TB is one.
type Owner interface {
	Setenv(key, value string)
	Cleanup(func())
}

// Fault may answer a request in the service's place, and reports whether it did.
type Fault func(w http.ResponseWriter, r *http.Request) bool

// faults holds the Fault of a service.
type faults struct{ current atomic.Pointer[Fault] }

// Intercept shows every later request to f first. Nil ends that.
func (s *faults) Intercept(f Fault) { s.current.Store(&f) }

func (s *faults) answered(w http.ResponseWriter, r *http.Request) bool {
	f := s.current.Load()
	return f != nil && *f != nil && (*f)(w, r)
}

// Read is a request for an object's content or attributes.
type Read struct {
	URI   string
	Bytes int64 // of content sent
}

// GCS is fake-gcs-server, in memory.
type GCS struct {
	*fakestorage.Server
	faults
	Addr string

	mu    sync.Mutex
	reads []Read
}

// NewGCS starts the service with the given empty buckets, and sets STORAGE_EMULATOR_HOST.
func NewGCS(owner Owner, buckets ...string) *GCS {
	g := &GCS{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(g.serve))
	g.Addr = server.Listener.Addr().String()
	g.Server = must(fakestorage.NewServerWithOptions(fakestorage.Options{
		NoListener: true, PublicHost: g.Addr, ExternalURL: "http://" + g.Addr,
	}))
	for _, name := range buckets {
		g.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
	}
	server.Start()
	owner.Cleanup(func() {
		server.Close()
		g.Stop()
	})
	owner.Setenv("STORAGE_EMULATOR_HOST", g.Addr)
	owner.Setenv("GCE_METADATA_HOST", g.Addr) // so that no client looks for credentials off this machine
	return g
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

// PutAll stores files by their locations.
func (g *GCS) PutAll(files map[string][]byte) {
	for uri, content := range files {
		g.Put(uri, content)
	}
}

// Files returns a bucket's objects by their locations.
func (g *GCS) Files(bucket string) map[string][]byte {
	files := map[string][]byte{}
	for _, o := range must(g.ListObjectsWithOptionsPaginated(bucket, fakestorage.ListOptions{})).Objects {
		if object, err := g.GetObject(bucket, o.Name); err == nil { // else it has just been removed
			files["gs://"+bucket+"/"+o.Name] = object.Content
		}
	}
	return files
}

// Reads returns the reads since the last call.
func (g *GCS) Reads() []Read {
	g.mu.Lock()
	defer g.mu.Unlock()
	reads := g.reads
	g.reads = nil
	return reads
}

// ReadURI returns the object that a request of the JSON API reads, or "".
func ReadURI(r *http.Request) string {
	_, path, _ := strings.Cut(r.URL.Path, "/storage/v1/b/")
	bucket, name, _ := strings.Cut(path, "/o/")
	if r.Method != http.MethodGet || name == "" {
		return ""
	}
	return "gs://" + bucket + "/" + name
}

func (g *GCS) serve(w http.ResponseWriter, r *http.Request) {
	if g.answered(w, r) {
		return
	}
	if uri := ReadURI(r); uri != "" {
		w = &readRecorder{ResponseWriter: w, gcs: g, uri: uri}
	}
	g.HTTPHandler().ServeHTTP(w, r)
}

// readRecorder notes a read before the client can see its answer.
type readRecorder struct {
	http.ResponseWriter
	gcs *GCS
	uri string
}

func (r *readRecorder) WriteHeader(status int) {
	bytes, _ := strconv.ParseInt(r.Header().Get("Content-Length"), 10, 64)
	r.gcs.mu.Lock()
	r.gcs.reads = append(r.gcs.reads, Read{r.uri, bytes})
	r.gcs.mu.Unlock()
	r.ResponseWriter.WriteHeader(status)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic("embedded: " + err.Error())
	}
	return v
}
