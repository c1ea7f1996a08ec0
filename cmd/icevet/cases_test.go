package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/validate"
)

// limited returns the arguments with which sh runs icevet in 4 GiB of address space, where the system can say so.
func limited(args ...string) []string {
	script := `exec "$@"`
	if runtime.GOOS == "linux" {
		script = "ulimit -v 4194304 && " + script
	}
	return append([]string{"-c", script, "sh", clitest.Binary}, args...)
}

// bounded runs a command so on all targets, and returns the result for each.
func bounded(t *testing.T, targets []string, args ...string) map[string]validate.Result {
	t.Helper()
	results := map[string]validate.Result{}
	// The exhaustive run gives each target a process, and so an exit status, of its own.
	for some := range slices.Chunk(targets, cases.Size(len(targets), 1)) {
		out, status := clitest.Exec(t, "sh", limited(slices.Concat(args, some, []string{"--json"})...)...), 0
		for _, r := range out.Results() {
			if results[r.URI] = r; slices.Contains(some, r.URI) && status != 1 {
				status = cmp.Or(map[validate.Status]int{validate.Fail: 1, validate.Unchecked: 2}[r.Status], status)
			}
		}
		if out.Want(status); out.Stderr != "" {
			t.Fatalf("%v: %.1000s", some, out.Stderr)
		}
	}
	return results
}

func TestAcceptanceFiles(t *testing.T) {
	files := cases.Files(t)
	var paths []string
	for _, c := range files {
		paths = append(paths, c.Path)
	}
	footer, rows := bounded(t, paths, "check", "--depth", "footer"), bounded(t, paths, "check")
	for _, c := range files {
		if f, r := footer[c.Path], rows[c.Path]; !slices.Contains(c.Footer, string(f.Status)) || !slices.Contains(c.Rows, string(r.Status)) ||
			!slices.Contains(c.Kinds, string(f.Kind)) || !slices.Contains(c.Kinds, string(r.Kind)) {
			t.Errorf("%s: want %v, %v and %v; got %+v and %+v", c.Note, c.Kinds, c.Footer, c.Rows, f, r)
		}
	}
	t.Logf("%d files at two depths", len(files))
}

func TestAcceptanceTables(t *testing.T) {
	var tables []cases.Table
	for _, list := range []string{"tables.tsv", "history.tsv", "lived.tsv", "wild.tsv", "rare.tsv"} {
		tables = append(tables, cases.Tables(t, list)...)
	}
	var paths []string
	for _, c := range tables {
		paths = append(paths, c.Metadata)
	}
	results := bounded(t, paths, "table")
	for _, c := range tables {
		if r := results[c.Metadata]; !slices.Contains(c.Status, string(r.Status)) {
			t.Errorf("%s: want %v, got %+v", c.Note, c.Status, r)
		}
	}
	t.Logf("%d tables", len(tables))
}

func TestOneBoundedInstanceSurvivesEveryFile_Slow(t *testing.T) {
	files, pubsub, gcs := cases.Some(cases.Files(t)), embedded.NewPubSub(t), embedded.NewGCS(t)
	for _, depth := range []string{"footer", "rows"} {
		port := clitest.FreePort(t)
		clitest.Start(t, exec.Command("sh", limited("serve", "--port", port, "--depth", depth, "--results-topic", embedded.ResultsTopic)...), port)
		for i, c := range files {
			uri, content := fmt.Sprintf("gs://warehouse/%s/data/%d/%s", depth, i, filepath.Base(c.Path)), must(os.ReadFile(c.Path))
			answer, err := embedded.Push(t.Context(), "http://127.0.0.1:"+port, embedded.Notification(uri, gcs.Put(uri, content), len(content)), 1)
			status := validate.Skip
			if results := pubsub.Results(); len(results) > 0 && results[len(results)-1].URI == uri {
				status = results[len(results)-1].Status
			}
			if want := map[string][]string{"footer": c.Footer, "rows": c.Rows}[depth]; answer != http.StatusOK || !slices.Contains(want, string(status)) {
				t.Fatalf("%s, at depth %s: want %v, got %s with the answer %d, %v", c.Note, depth, want, status, answer, err)
			}
		}
	}
}
