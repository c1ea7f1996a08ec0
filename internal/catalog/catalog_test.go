package catalog

import (
	"cmp"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// add registers an empty table, and returns its uuid. That is the location's last part if it can be.
func add(l *lake.Lake, location, name string) string {
	id, _ := uuid.Parse(location[strings.LastIndex(location, "/")+1:])
	id = cmp.Or(id, uuid.New())
	table := fixture.NewTable(location)
	table.Commit(fixture.Change{Metadata: func(m map[string]any) { m["table-uuid"] = id }})
	l.Register(table, strings.Split(name, ".")...)
	return id.String()
}

func dial(t *testing.T, url string) (*REST, error) {
	t.Setenv(URLVariable, url)
	return Connect(t.Context(), must(Configure(os.Getenv)))
}

// connect returns a client that hardly waits between tries.
func connect(t *testing.T, l *lake.Lake) *REST {
	t.Helper()
	r, err := dial(t, l.URL)
	if err != nil {
		t.Fatal(err)
	}
	r.firstWait = time.Microsecond
	l.Intercept(nil)
	return r
}

// answering gives this answer to each request whose path contains the text.
func answering(text string, status int, body string) embedded.Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, text) {
			return false
		}
		http.Error(w, body, status)
		return true
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || strings.Count(err.Error(), text) != 1 {
			t.Errorf("want an error with %q once, got %v", text, err)
		}
	}
}

func wantRequests(t *testing.T, l *lake.Lake, text string, want int) {
	t.Helper()
	if got := l.Requests(text); got != want {
		t.Errorf("%d requests with %q, want %d", got, text, want)
	}
}
