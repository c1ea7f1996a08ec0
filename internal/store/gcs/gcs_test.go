package gcs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/test/storetest"
)

func start(t *testing.T) (*embedded.GCS, *Store) {
	server := embedded.NewGCS(t, "lake")
	s, err := New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return server, s
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Backend, string) {
		_, s := start(t)
		return s, "gs://lake/root/"
	})
}

func TestANameIsNoPath(t *testing.T) {
	server, s := start(t)
	names := []string{"a//b", "/a", "a/../b"}
	for _, name := range names {
		server.Put("gs://lake/"+name, []byte("["+name+"]"))
	}
	for _, name := range names {
		obj, err := s.Open(t.Context(), "gs://lake/"+name)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := make([]byte, obj.Size-2)
		if err := obj.Source.ReadRange(t.Context(), got, 1); err != nil || string(got) != name || obj.URI != "gs://lake/"+name {
			t.Errorf("%s opened as %s and holds %q, %v", name, obj.URI, got, err)
		}
	}
}

func TestErrorsSayWhetherToRetry(t *testing.T) {
	server, s := start(t)
	for location, want := range map[string]error{
		"gs://none/a": fs.ErrNotExist, "gs://lake/": fs.ErrNotExist, "gs://lake/\xff": fs.ErrNotExist,
		"lake/a": store.ErrUnreadable,
	} {
		if _, err := s.Open(t.Context(), location); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", location, err, want)
		}
	}

	obj := s.Object(Attrs{Bucket: "lake", Name: "a", Generation: server.Put("gs://lake/a", []byte("abc")), Size: 3})
	for status, want := range map[int]error{400: store.ErrUnreadable, 401: fs.ErrPermission, 403: fs.ErrPermission, 429: nil, 503: nil} {
		var calls atomic.Int32
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			if calls.Add(1) == 1 {
				w.WriteHeader(status)
			}
			return calls.Load() == 1
		})
		if err := obj.Source.ReadRange(t.Context(), make([]byte, 2), 1); !errors.Is(err, want) {
			t.Errorf("one %d: %v, want %v", status, err, want)
		}
	}
}

func TestListCrossesPages(t *testing.T) {
	server, s := start(t)
	var want, got []string
	for i := range pageSize + 1 {
		want = append(want, fmt.Sprintf("gs://lake/t/%04d", i))
		server.Put(want[i], nil)
	}
	for obj, err := range s.List(t.Context(), "gs://lake/t/") {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, obj.URI)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %d objects, want %d in order", len(got), len(want))
	}

	var last error
	for _, err := range s.List(t.Context(), "gs://none") {
		last = err
	}
	if !errors.Is(last, fs.ErrNotExist) {
		t.Errorf("a missing bucket gave %v", last)
	}
}

func TestACutBodyIsAskedForAFewTimes(t *testing.T) {
	content := bytes.Repeat([]byte("0123456"), headBytes/2)
	for name, c := range map[string]struct {
		cuts, after int // the first answers end after so many bytes
		requests    int32
		ok          bool
	}{
		"always, after a few bytes": {1000, 10, attempts, false},
		"once":                      {1, 10, 2, true},
		"always, after a long way":  {1000, headBytes, 4, true},
	} {
		t.Run(name, func(t *testing.T) {
			server, s := start(t)
			obj := s.Object(Attrs{Bucket: "lake", Name: "a", Generation: server.Put("gs://lake/a", content), Size: int64(len(content))})
			var requests atomic.Int32
			server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				if embedded.ReadURI(r) == "" || int(requests.Add(1)) > c.cuts {
					return false
				}
				whole := httptest.NewRecorder()
				server.HTTPHandler().ServeHTTP(whole, r)
				maps.Copy(w.Header(), whole.Header())
				w.WriteHeader(whole.Code)
				_, _ = w.Write(whole.Body.Next(c.after)) // less than Content-Length, so the server hangs up
				return true
			})
			got := make([]byte, len(content)-1)
			err := obj.Source.ReadRange(t.Context(), got, 1)
			if c.ok && (err != nil || !bytes.Equal(got, content[1:])) || !c.ok && (err == nil || store.Failure(err).Cause != limit.Time) {
				t.Errorf("the read gave %v", err)
			}
			if requests.Load() != c.requests {
				t.Errorf("%d requests, want %d", requests.Load(), c.requests)
			}
		})
	}
}

func TestRequestsCarryTheInstancesToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/service-accounts/default/token") {
			_, _ = io.WriteString(w, `{"access_token":"of-the-test","token_type":"Bearer","expires_in":3600}`)
		} else {
			_, _ = io.WriteString(w, r.Header.Get("Authorization"))
		}
	}))
	defer server.Close()
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("HOME", t.TempDir()) // which holds no credentials of gcloud's
	for _, name := range []string{"STORAGE_EMULATOR_HOST", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG"} {
		t.Setenv(name, "")
	}
	client, err := newHTTPClient(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	resp, err := client.Get(server.URL + "/storage/v1/b/lake/o/a?alt=media")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); err != nil || string(got) != "Bearer of-the-test" {
		t.Errorf("the request carried %q, %v", got, err)
	}

	s, err := New(t.Context()) // it makes no call
	if err != nil {
		t.Fatal(err)
	}
	s.Close()
}

func TestADeletedObjectIsRestorableOnlyIfTheBucketKeepsIt(t *testing.T) {
	server := embedded.NewGCS(t, "warehouse")
	server.Put("gs://warehouse/a.parquet.crc", []byte("x"))
	s, err := New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		kept, body, want string
		status           int
	}{
		{"versions", `{"items":[{"name":"a.parquet","generation":"7"}]}`, "7", http.StatusOK},
		{"softDeleted", `{"items":[{"name":"a.parquet","generation":"8"}]}`, "8", http.StatusOK},
		{"softDeleted", `{"error":{"message":"Soft delete policy is required"}}`, "", http.StatusBadRequest},
		{"softDeleted", `{"error":{"message":"no"}}`, "", http.StatusForbidden},
	} {
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Get(c.kept) != "true" {
				return false
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
			return true
		})
		if got, err := s.Restorable(t.Context(), "gs://warehouse/a.parquet"); got != c.want || (err != nil) != (c.status == http.StatusForbidden) {
			t.Errorf("%s answers %d: got %q, %v", c.kept, c.status, got, err)
		}
	}
}
