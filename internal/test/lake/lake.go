// Package lake is a REST catalog over the embedded Cloud Storage, laid out as Lakekeeper's is: below /catalog,
// with a warehouse, a prefix, a token and short pages. iceberg-go reads each commit and applies it.
package lake

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/fixture"
)

// What the catalog expects of a client. The client's id is icevet.
const (
	Token     = "the-token"
	Secret    = "the-secret"
	Warehouse = "my lake"
	Prefix    = "0197a1c4-0000-7000-8000-000000000001"
)

// Lake is the catalog, and the bucket named warehouse.
type Lake struct {
	URL string
	GCS *embedded.GCS

	mu       sync.Mutex
	tables   map[string]Table // by namespace levels and name, separated by 0x1F
	token    string
	requests []string
	fault    embedded.Fault
	commit   func(apply func() int) int
}

// Table is the answer to a load.
type Table struct {
	Location string         `json:"metadata-location"`
	Metadata table.Metadata `json:"metadata"`
}

// New starts an empty catalog, and sets the variables that sign in to it.
func New(t testing.TB) *Lake {
	l := &Lake{GCS: embedded.NewGCS(t, "warehouse"), tables: map[string]Table{}, token: Token}
	mux := http.NewServeMux()
	handle := func(method, path string, answer func(r *http.Request) (int, any)) {
		mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) {
			status, body := http.StatusUnauthorized, any(nil)
			if r.Header.Get("Authorization") == "Bearer "+l.validToken() || strings.Contains(path, "oauth") {
				status, body = answer(r)
			}
			if status != http.StatusOK {
				body = map[string]any{"error": map[string]any{"message": body, "code": status}}
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	const namespaces = "/catalog/v1/" + Prefix + "/namespaces"
	handle("POST", "/catalog/v1/oauth/tokens", l.issue)
	handle("GET", "/catalog/v1/config", l.config)
	handle("GET", namespaces, func(r *http.Request) (int, any) { return l.list(r, r.FormValue("parent"), false) })
	handle("GET", namespaces+"/{namespace}/tables", func(r *http.Request) (int, any) { return l.list(r, r.PathValue("namespace"), true) })
	handle("GET", namespaces+"/{namespace}/tables/{table}", l.load)
	handle("POST", namespaces+"/{namespace}/tables/{table}", l.update)
	handle("GET", namespaces+"/{namespace}", func(r *http.Request) (int, any) {
		return http.StatusOK, map[string]any{"namespace": strings.Split(r.PathValue("namespace"), "\x1f")}
	})
	handle("POST", namespaces+"/{namespace}/register", l.register)
	handle("POST", "/catalog/v1/"+Prefix+"/transactions/commit", l.transaction)
	handle("POST", "/management/v1/warehouse/"+Prefix+"/search-tabular", l.search)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		l.requests = append(l.requests, r.Method+" "+r.URL.Path)
		fault := l.fault
		l.mu.Unlock()
		if fault == nil || !fault(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	l.URL = server.URL + "/catalog"
	t.Setenv("ICEVET_CATALOG_TOKEN", Token)
	t.Setenv("ICEVET_CATALOG_WAREHOUSE", Warehouse)
	return l
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Intercept shows every later request to fault first, and forgets the requests so far. The fault may be nil.
func (l *Lake) Intercept(fault embedded.Fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fault, l.requests = fault, nil
}

// Requests counts those whose method and path, as in "GET /catalog/v1/config", contain the text.
func (l *Lake) Requests(text string) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.requests {
		if strings.Contains(request, text) {
			n++
		}
	}
	return n
}

// Revoke makes the catalog reject every token that it has issued.
func (l *Lake) Revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.token = uuid.NewString()
}

func (l *Lake) validToken() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.token
}

func (l *Lake) issue(r *http.Request) (int, any) {
	if id, secret, _ := r.BasicAuth(); id+r.FormValue("client_id") != "icevet" || secret+r.FormValue("client_secret") != Secret {
		return http.StatusUnauthorized, r.Form.Encode()
	}
	return http.StatusOK, map[string]string{"access_token": l.validToken(), "token_type": "bearer"}
}

func (l *Lake) config(r *http.Request) (int, any) {
	if r.FormValue("warehouse") != Warehouse {
		return http.StatusNotFound, "no such warehouse"
	}
	return http.StatusOK, map[string]any{"defaults": map[string]string{"prefix": Prefix}, "overrides": map[string]string{"uri": l.URL}}
}

// search is fuzzy, as Lakekeeper's is. It finds every table.
func (l *Lake) search(*http.Request) (int, any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []any
	for key, t := range l.tables {
		name := strings.Split(key, "\x1f")
		found = append(found, map[string]any{
			"namespace-name": name[:len(name)-1], "tabular-name": name[len(name)-1],
			"tabular-id": map[string]any{"type": "table", "id": t.Metadata.TableUUID()},
		})
	}
	return http.StatusOK, map[string]any{"tabulars": found}
}

// Register stores a table's files and makes its newest metadata current.
func (l *Lake) Register(t *fixture.Table, name ...string) {
	for uri, content := range t.Files {
		if _, err := l.GCS.GetObject("warehouse", strings.TrimPrefix(uri, "gs://warehouse/")); err != nil {
			l.GCS.Put(uri, content)
		}
	}
	l.Point(t, name...)
}

// Point makes a table's newest metadata current, and stores nothing.
func (l *Lake) Point(t *fixture.Table, name ...string) {
	text := t.Files[t.Metadata]
	if t.Gzip {
		text = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(text)))))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tables[strings.Join(name, "\x1f")] = Table{t.Metadata, must(table.ParseMetadataBytes(text))}
}

// Drop forgets a table, and leaves its files.
func (l *Lake) Drop(name ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tables, strings.Join(name, "\x1f"))
}

// OnCommit puts commit between a commit's request and its answer. Apply returns the status that is due.
func (l *Lake) OnCommit(commit func(apply func() int) int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commit = commit
}

// Current returns a table by its namespace's levels and its name.
func (l *Lake) Current(name ...string) Table {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tables[strings.Join(name, "\x1f")]
}

func (l *Lake) load(r *http.Request) (int, any) {
	if t := l.Current(r.PathValue("namespace"), r.PathValue("table")); t.Metadata != nil {
		return http.StatusOK, t
	}
	return http.StatusNotFound, "no such table"
}

// list gives one item on each page.
func (l *Lake) list(r *http.Request, parent string, tables bool) (int, any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	above := strings.FieldsFunc(parent, func(r rune) bool { return r == 0x1f })
	for _, key := range slices.Sorted(maps.Keys(l.tables)) {
		name := strings.Split(key, "\x1f")
		if len(name) <= len(above) || !slices.Equal(name[:len(above)], above) || tables != (len(name) == len(above)+1) {
			continue
		}
		if next := name[len(above)]; next > r.FormValue("pageToken") && tables {
			return http.StatusOK, map[string]any{"identifiers": []any{map[string]any{"namespace": above, "name": next}}, "next-page-token": next}
		} else if next > r.FormValue("pageToken") {
			return http.StatusOK, map[string]any{"namespaces": [][]string{name[:len(above)+1]}, "next-page-token": next}
		}
	}
	return http.StatusOK, map[string]any{"next-page-token": nil}
}
