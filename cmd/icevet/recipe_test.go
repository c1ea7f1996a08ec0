package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

// The engine's part is played by a script that copies a table to where it is told to write one.
func TestTheRecipeForAnUpgradeRunsAsPrinted_Slow(t *testing.T) {
	_, recipe, _ := strings.Cut(string(must(os.ReadFile("../../docs/upgrades.md"))), "```sh\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	job := folder(t, map[string][]byte{"recipe": []byte(recipe)})
	check(os.WriteFile(filepath.Join(job, "write-test-table"), []byte("#!/bin/sh\ncp -R \"$WRITTEN\" \"$1\"\nexit $ENGINE_STATUS\n"), 0o755))
	t.Setenv("JOB", job)
	silence(t, "*", "", "2999-01-31")

	good, uncommitted, empty := soundTable(location), soundTable(location), &faults.Scene{Table: fixture.NewTable(location)}
	good.Add(good.File(good.Deletes()))
	uncommitted.File(uncommitted.Deletes())
	empty.Commit(fixture.Change{})
	for name, c := range map[string]struct {
		written, engine string
		status          int
		text            string
	}{
		"sound":                 {written(t, good), "0", 0, "1 pass"},
		"faulty":                {written(t, dorisTable(location, 1)), "0", 1, "field-id-missing"},
		"off the spec":          {written(t, faults.Named("column-optional").Build(location)), "0", 1, "column-optional"},
		"no deletes":            {written(t, soundTable(location)), "0", 2, "no live delete file"},
		"deletes not committed": {written(t, uncommitted), "0", 2, "no live delete file"},
		"no commit":             {written(t, empty), "0", 2, "no commit"},
		"no table":              {t.TempDir(), "0", 2, "not a table's folder"},
		"the engine fails":      {written(t, good), "3", 3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("WAREHOUSE", t.TempDir())
			t.Setenv("WRITTEN", c.written)
			t.Setenv("ENGINE_STATUS", c.engine)
			shell(t, `cd "$JOB" && sh recipe`).Want(c.status, c.text)
		})
	}
	icevet(t, "table", job, "--require-deletes", "--since", "1").Want(2, "require-deletes since")
}
