//go:build engines

package engines

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/validate"
)

// testLives makes the lives that are not there yet, and their mutants. Neither depends on icevet.
func (s spark) testLives(t *testing.T) {
	dir, first, last := t.TempDir(), 0, 4 // a seed for each writer and format version
	if seeds := os.Getenv("ICEVET_SEEDS"); seeds != "" {
		if _, err := fmt.Sscanf(seeds, "%d-%d", &first, &last); err != nil {
			t.Fatalf("SEEDS is %q; want a range such as 100-163", seeds)
		}
		dir = os.Getenv("ICEVET_LIVES")
	}
	for seed := first; seed <= last; seed++ {
		folder := filepath.Join(dir, fmt.Sprintf("seed_%d", seed))
		if _, err := os.Stat(filepath.Join(folder, "life.json")); err != nil {
			s.call(t, "record", arguments{"folder": folder, "seed": seed, "steps": 20}, nil)
		}
		if _, err := os.Stat(filepath.Join(folder, "mutants.json")); err != nil {
			s.call(t, "mutate", arguments{"folder": folder, "seed": seed, "commits": 6, "each": 10}, nil)
		}
	}
	judgeLives(t, dir)
	t.Run("rows", func(t *testing.T) { s.testRows(t, dir) })
}

func TestKeptLives(t *testing.T) {
	dir := os.Getenv("ICEVET_LIVES")
	if dir == "" {
		t.Skip("ICEVET_LIVES is not set; `make judge-lives` sets it")
	}
	judgeLives(t, dir)
}

func judgeLives(t *testing.T, dir string) {
	t.Run("no false alarms", func(t *testing.T) { judgeCommits(t, dir) })
	t.Run("no misses", func(t *testing.T) { judgeMutants(t, dir) })
}

// listings reads the JSON file of the given name in each life, and returns them by the life's folder.
func listings[T any](t *testing.T, dir, name string) map[string]T {
	paths, err := filepath.Glob(filepath.Join(dir, "seed_*", name))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no life with a %s; `make test-engines SEEDS=100-163` makes them", dir, name)
	}
	all := map[string]T{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		var listing T
		check(t, json.Unmarshal(text, &listing))
		all[filepath.Dir(path)] = listing
	}
	return all
}

// judge gives the verdicts of the function and of `icevet table` on a metadata file.
func judge(t *testing.T, path string, opts validate.Options) (commit, table validate.Result) {
	metadata, err := local.Store{}.Open(t.Context(), path)
	check(t, err)
	return validate.CheckFile(t.Context(), local.Store{}, validate.Change{File: metadata}, opts), validate.Table(t.Context(), local.Store{}, metadata, opts)
}

// inPlace lets a life's own location lead to the files of one step, as it did when Spark read them. It gives use the
// path that a file of that step has there.
func inPlace(t *testing.T, folder, metadata string, use func(metadata string)) {
	step, rest, _ := strings.Cut(metadata, "/")
	location := filepath.Join(folder, "t")
	check(t, os.Symlink(step, location))
	defer func() { check(t, os.Remove(location)) }()
	use(filepath.Join(location, rest))
}

// why names the rules behind a result's status, or else the cause of its first gap.
func why(r validate.Result) string {
	var rules []string
	for _, f := range r.Findings {
		if f.Severity == r.Status {
			rules = append(rules, f.Rule)
		}
	}
	if r.Status == validate.Unchecked {
		rules = append(rules, string(r.Obstacle().Cause))
	}
	slices.Sort(rules)
	return strings.TrimSpace(string(r.Status) + " " + strings.Join(slices.Compact(rules), ", "))
}

// tally holds examples by kind. It prints how many each kind has, and the first.
type tally map[string][]string

func (y tally) add(kind, example string) { y[kind] = append(y[kind], example) }

func (y tally) total() (n int) {
	for _, examples := range y {
		n += len(examples)
	}
	return n
}

func (y tally) String() (text string) {
	for _, kind := range slices.Sorted(maps.Keys(y)) {
		text += strings.TrimRight(fmt.Sprintf("\n%6d  %s  %s", len(y[kind]), kind, y[kind][0]), " ")
	}
	return text
}

type recordedLife struct {
	Commits []struct{ Metadata, Step string }
	Refused []string
}

func judgeCommits(t *testing.T, dir string) {
	steps, verdicts, alarms, refused := tally{}, tally{}, tally{}, tally{}
	lives := listings[recordedLife](t, dir, "life.json")
	for _, folder := range slices.Sorted(maps.Keys(lives)) {
		for _, reason := range lives[folder].Refused {
			refused.add(fmt.Sprintf("%.60s", reason), folder)
		}
		for _, c := range lives[folder].Commits {
			path := filepath.Join(folder, c.Metadata)
			steps.add(c.Step, "")
			commit, table := judge(t, path, validate.Options{})
			for as, r := range map[string]validate.Result{"commit": commit, "table": table} {
				switch r.Status {
				case validate.Fail:
					alarms.add(as+" after "+c.Step+": "+why(r), path)
				case validate.Pass, validate.Skip:
					verdicts.add(as+": "+why(r), "")
				default:
					verdicts.add(as+": "+why(r), path)
				}
			}
		}
	}
	t.Logf("%d commits in %d lives, by step:%v\nby verdict:%v", steps.total(), len(lives), steps, verdicts)
	t.Logf("Spark refused %d steps:%v", refused.total(), refused)
	if refused.total() > steps.total()/20 {
		t.Error("that is too many for the lives to be what they are meant to be")
	}
	if len(alarms) > 0 {
		t.Errorf("%d false alarms:%v", alarms.total(), alarms)
	}
}

func judgeMutants(t *testing.T, dir string) {
	type mutant struct{ Metadata, Field, Change, Harm, Legal string }
	kinds, caught, missed, strict, commitOnly, tableOnly := tally{}, tally{}, tally{}, tally{}, tally{}, tally{}
	lives := listings[[]mutant](t, dir, "mutants.json")
	for _, folder := range slices.Sorted(maps.Keys(lives)) {
		for _, m := range lives[folder] {
			path := filepath.Join(folder, m.Metadata)
			layer, _, _ := strings.Cut(m.Field, " ")
			var commit, table validate.Result
			inPlace(t, folder, m.Metadata, func(metadata string) { commit, table = judge(t, metadata, validate.Options{InPlace: true}) })
			switch {
			case layer == "control":
				kinds.add("controls: "+why(commit), "")
				if m.Harm != "" || commit.Status != validate.Pass || table.Status != validate.Pass {
					t.Errorf("the control %s is %s, and %s as a table; Spark gives %s", path, why(commit), why(table), cmp.Or(m.Harm, "the right rows"))
				}
			case m.Harm == "":
				kinds.add("harmless to Spark: "+string(commit.Status), "")
				if commit.Status == validate.Fail {
					strict.add(why(commit), path)
				}
			case m.Legal != "":
				kinds.add("harmful but legal, as "+m.Legal+": "+string(commit.Status), "")
			case commit.Status == validate.Fail:
				if caught.add(layer, ""); table.Status != validate.Fail {
					commitOnly.add(m.Field+": "+why(commit), path)
				}
			case why(commit) == "unchecked gone" && table.Status == validate.Fail: // an aborted commit leaves the same behind
				caught.add(layer, "")
				tableOnly.add(m.Field+": "+why(table), path)
			default:
				missed.add(m.Field, fmt.Sprintf("\n\t\t%s\n\t\t%.150s\n\t\t%.150s\n\t\tcommit: %s; table: %s", path, m.Change, m.Harm, why(commit), why(table)))
			}
		}
	}
	harmful := caught.total() + missed.total()
	t.Logf("of %d harmful mutants, %d are caught:%v\nThe others:%v", harmful, caught.total(), caught, kinds)
	t.Logf("%d of those that are caught do not fail as a table:%v", commitOnly.total(), commitOnly)
	t.Logf("%d fail only as a table, since their commits' manifest lists are gone:%v", tableOnly.total(), tableOnly)
	t.Logf("%d fail although they do Spark no harm:%v", strict.total(), strict)
	t.Logf("%d are missed:%v", missed.total(), missed)
	allowed := harmful / 100
	if harmful < 1000 {
		allowed += 5 // the mutants vary from run to run, and of 90 chance alone gives a few misses
	}
	if missed.total() > allowed || commitOnly.total() > allowed || caught.total() == 0 {
		t.Errorf("at most %d may be missed, and as many more as a table", allowed)
	}
}
