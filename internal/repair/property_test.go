package repair_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/validate"
)

var histories = flag.Int("histories", 0, "how many random histories are repaired, if not the usual number")

// The model knows the rows that each history should have, and iceberg-go reads what the repair has written.
func TestRandomHistoriesAreMendedOrLeftAlone(t *testing.T) {
	var mu sync.Mutex
	outcomes := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(cmp.Or(*histories, cases.Size(30, 1000))) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				outcome := repairLife(t, seed)
				mu.Lock()
				defer mu.Unlock()
				outcomes[outcome]++
			})
		}
	})
	t.Log(outcomes)
}

func repairLife(t *testing.T, seed uint64) (outcome string) {
	l, calm := life.Spoiled(location, seed)
	f := inFolder(t, l.Table)
	defer os.RemoveAll(f.dir)
	f.opts.Threshold = validate.Fail
	files, before, right := f.files(), l.Read(), life.Sorted(l.Right)
	r := f.run(true)
	history, sound := strings.Join(l.Log, ", "), !r.After.Status.Reaches(validate.Fail) && r.After.Complete()

	after := before
	if r.Committed {
		_, metadata := f.current()
		rows, err := f.files().Longs(t.Context(), metadata, []int{0, 2})
		if err != nil && sound {
			t.Fatalf("%s: %v", history, err)
		} else if err != nil { // for a fault that was refused
			return "mended in part"
		}
		after = nil
		for _, row := range rows {
			after = append(after, l.Row(row[0], row[1]))
		}
		after = life.Sorted(after)
	} else {
		f.files().WantKept(t, files, 0)
	}

	added, removed := life.Minus(after, before), life.Minus(before, after)
	if doubled := life.Minus(added, life.Minus(right, before)); len(doubled) > 0 {
		t.Errorf("%s: it added %v", history, doubled)
	}
	if lost := life.Minus(removed, life.Minus(before, right)); len(lost) > 0 {
		t.Errorf("%s: it lost %v", history, lost)
	}
	if r.Committed && (r.Rows.Added != int64(len(added)) || r.Rows.Removed != int64(len(removed)) || r.Rows.Total != nil && *r.Rows.Total != int64(len(after))) {
		t.Errorf("%s: it added %d rows and removed %d, but said %+v", history, len(added), len(removed), r.Rows)
	}
	switch {
	case sound && !slices.Equal(after, right):
		t.Errorf("%s: it is %s, with %v too many and %v missing", history, r.After.Status, life.Minus(after, right), life.Minus(right, after))
	case calm && !sound:
		t.Errorf("%s: refused: %s", history, r.Refused[0].Reason)
	case sound && r.Committed:
		return "mended"
	case sound:
		return "harmless"
	case r.Committed:
		return "mended in part"
	}
	return "refused"
}
