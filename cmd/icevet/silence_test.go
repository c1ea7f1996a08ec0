package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/validate"
)

func silence(t *testing.T, tables, rules, until string) {
	t.Setenv("ICEVET_SILENCES", fmt.Sprintf(`[{"tables": %q, "rules": [%s], "until": %q, "reason": "upgrade\u001b booked"}]`, tables, rules, until))
}

func TestASilenceChangesOnlyTheExitStatus(t *testing.T) {
	l := lake.New(t)
	l.Register(dorisTable(location, 1).Table, "sales", "orders")
	t.Setenv("ICEVET_CATALOG_URL", l.URL)
	const shown = `silenced for field-id-missing until the end of 2999-01-31 UTC: upgrade\x1b booked`

	silence(t, "sales.*", `"field-id-missing"`, "2999-01-31")
	icevet(t, "table").Want(0, "FAIL", "[field-id-missing]", shown, "1 fail", "1 table silenced")
	icevet(t, "table", "-v").Want(0, shown)
	if results := icevet(t, "table", "--json").Want(0, shown).Results(); len(results) != 2 || results[1].Status != validate.Fail {
		t.Errorf("got %+v", results)
	}
	silence(t, "gs://warehouse/sales", "", "2999-01-31T12:30:00+02:00")
	icevet(t, "check", location).Want(0, "FAIL", "silenced for every rule until 2999-01-31 10:30 UTC", "1 file silenced")

	for _, s := range [][3]string{{"hr.*", "", "2999-01-31"}, {"sales.*", `"entry-scheme"`, "2999-01-31"}, {"sales.*", "", "2020-01-31"}} {
		silence(t, s[0], s[1], s[2])
		wantNone(t, icevet(t, "table").Want(1), "silenced")
	}
	silence(t, "sales.*", "", "soon")
	icevet(t, "table").Want(2, "ICEVET_SILENCES", `"soon"`)
}

func TestASilencedRuleHidesNothingUnchecked(t *testing.T) {
	l, s := lake.New(t), dorisTable(location, 2)
	l.Register(s.Table, "sales", "orders")
	t.Setenv("ICEVET_CATALOG_URL", l.URL)
	l.GCS.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		denied := strings.HasSuffix(embedded.ReadURI(r), "delete_pos_1.parquet")
		if denied {
			w.WriteHeader(http.StatusForbidden)
		}
		return denied
	})
	silence(t, "*", `"field-id-missing"`, "2999-01-31")
	icevet(t, "table").Want(2, "in at least 1 file", "not checked: ")
	silence(t, "*", "", "2999-01-31")
	icevet(t, "table").Want(0, "not checked: ")
	icevet(t, "table", "sales.mistyped").Want(2, "no such table")
}
