package gate

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/validate"
)

// previousOf returns the table before its last commit.
func previousOf(m lake.Object, read func(location string) []byte) lake.Object {
	if log, _ := m["metadata-log"].([]any); len(log) > 0 {
		return lake.Parse(read(log[len(log)-1].(lake.Object)["metadata-file"].(string)))
	}
	return lake.Rewind(m)
}

// try sends a request to a catalog that has the table before, and returns the gate's verdict. It fails the
// test unless a failure was refused unseen, and all else was forwarded as it was sent.
func (w *world) try(name, route string, before lake.Object, body []byte) (validate.Result, response) {
	received := w.pretend(before)
	got := w.send(http.MethodPost, route, body)
	r := append(w.published(), validate.Result{Status: validate.Skip})[0]
	if refused := got.status == http.StatusBadRequest && received() == nil; r.Status == validate.Fail && !refused {
		w.t.Errorf("%s fails, yet got %d", name, got.status)
	} else if r.Status != validate.Fail && (got.status != http.StatusOK || !bytes.Equal(received(), body)) {
		w.t.Errorf("%s is %s, yet was not forwarded as it came: %d %s", name, r.Status, got.status, got.text)
	}
	return r, got
}

func TestTheCasesAreRefusedOrForwarded(t *testing.T) {
	w, counts := newWorld(t), map[string]int{}
	for _, c := range cases.Some(slices.Concat(cases.Tables(t, "history.tsv"), cases.Tables(t, "tables.tsv"))) {
		if !c.Made {
			continue
		}
		dir, after := filepath.Dir(filepath.Dir(c.Metadata)), lake.Parse(must(os.ReadFile(c.Metadata)))
		home, files := after["location"].(string), map[string][]byte{}
		must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				files[home+"/"+name], err = os.ReadFile(filepath.Join(dir, name))
			}
			return err
		}))
		w.GCS.PutAll(files)
		before := previousOf(after, func(location string) []byte { return files[location] })
		judge := func(as, route string, before lake.Object, body []byte) {
			r, _ := w.try(c.Metadata, route, before, body)
			if counts[as+" "+string(r.Status)]++; !slices.Contains(c.Status, string(r.Status)) && (r.Status != validate.Skip || c.Status[0] != "pass") {
				t.Errorf("%s as a %s is %s, want %v: %+v %s", dir, as, r.Status, c.Status, r.Findings, r.Reason)
			}
		}
		judge("commit", orders, before, lake.Between(before, after).Bytes())
		if !testing.Short() {
			judge("registration", prefix+"/namespaces/sales/register", nil, []byte(`{"name":"t","metadata-location":"`+home+"/metadata/"+path.Base(c.Metadata)+`"}`))
		}
	}
	t.Log(counts)
}

func TestEachRuleRefusesAsItFails(t *testing.T) {
	w := newWorld(t)
	for i, f := range faults.All() {
		// No request can say these, since the catalog writes the metadata file.
		if i%cases.Size(4, 1) != 0 || f.Rule == "metadata-damaged" || f.Rule == "last-id-low" || f.CommitOnly {
			continue
		}
		s := f.Build("gs://warehouse/sales/" + f.Name())
		w.GCS.PutAll(s.Files)
		before := previousOf(metadataOf(s), func(location string) []byte { return s.Files[location] })
		r, got := w.try(f.Name(), orders, before, lake.Between(before, metadataOf(s)).Bytes())
		want := validate.CheckFile(t.Context(), w.gate.store, validate.Change{File: must(w.gate.store.Open(t.Context(), s.Metadata))}, validate.Options{})
		for i := range want.Findings { // the gate sees no metadata file
			want.Findings[i].File = strings.TrimPrefix(want.Findings[i].File, s.Metadata)
		}
		if r.Status != want.Status || !slices.Equal(r.Findings, want.Findings) {
			t.Errorf("%s: the gate finds %s %+v, and the function %s %+v", f.Name(), r.Status, r.Findings, want.Status, want.Findings)
		} else if r.Status == validate.Fail {
			got.want(http.StatusBadRequest, r.Findings[0].Rule, r.Findings[0].File, "run the statement again")
		}
	}
}
