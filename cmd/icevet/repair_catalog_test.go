package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/internal/test/scan"
)

func TestOneCommandRepairsANamespace_Slow(t *testing.T) {
	l, n := lake.New(t), cases.Size(4, 50)
	kinds := []string{"field-id-missing", "data-file-dropped", "data-field-ids-none", "vector-forgets", "sequence-changed", "data-bounds", "deletes-removed-compaction", "manifest-partitions"}
	register := func(fault, namespace, name string) {
		l.Register(faults.Named(fault).Build("gs://warehouse/"+namespace+"/"+name).Table, namespace, name)
	}
	for i := range n {
		register(kinds[i%len(kinds)], "sales", fmt.Sprint("t", i))
	}
	register("data-bounds", "sales", "forbidden")
	register("compaction-rows", "sales", "t3_compacted")
	register("data-bounds", "hr", "staff")
	l.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/forbidden") {
			return false
		}
		http.Error(w, "no", http.StatusForbidden)
		return true
	})
	t.Setenv("ICEVET_CATALOG_URL", l.URL)

	icevet(t, "repair", "sales", "--apply").Want(1, "sales.forbidden: the catalog answered 403", fmt.Sprintf("%d tables: %d repaired, 1 refused, 1 failed", n+2, n))
	stored := scan.Files(l.GCS.Files("warehouse"))
	for i := range n {
		stored.WantIDs(t, l.Current("sales", fmt.Sprint("t", i)).Location, faults.Live)
	}

	l.Intercept(nil)
	lines := repairLines(t, icevet(t, "repair", "sales.t*", "--apply", "--json").Want(1))
	for _, line := range lines {
		if want := map[bool]outcome{false: untouched, true: refused}[line.Table == "sales.t3_compacted"]; line.Outcome != want {
			t.Errorf("the second run gives %+v", line)
		}
	}
	if scan.Files(l.GCS.Files("warehouse")).WantKept(t, stored, 0); len(lines) != n+1 || l.Requests("POST") > 0 {
		t.Errorf("%d tables and %d commits", len(lines), l.Requests("POST"))
	}

	icevet(t, "repair", "sales.t3_compacted", "sales.forbidden", "--rollback", "--apply").Want(0, "2 tables: 1 repaired, 1 rolled-back")
	icevet(t, "table").Want(1, "hr.staff", ": 1 fail")
}
