package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/command"
)

// checkPageName finds a wrong name before the audit rather than after it. The extension keeps a forgotten name from
// overwriting the target that follows the flag.
func checkPageName(file string) error {
	if file == "" {
		return nil
	}
	if ext := strings.ToLower(filepath.Ext(file)); ext != ".html" && ext != ".htm" {
		return fmt.Errorf("--report: %q does not end in .html", file)
	}
	if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
		return fmt.Errorf("--report: there is no folder %q on this machine", filepath.Dir(file))
	}
	return nil
}

func writePage(file string, page audit.Page) error {
	var text bytes.Buffer
	err := page.Write(&text)
	if err == nil {
		err = os.WriteFile(file, text.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

// describeTargets says what was checked.
func describeTargets(targets []string, reach command.Reach, usedCatalog bool) string {
	text := catalog.Repeated{Names: targets}.Subject()
	if !usedCatalog {
		return text
	}
	name := reach.Catalog
	if reach.Warehouse != "" {
		name = reach.Warehouse + " at " + name
	}
	if text == "" {
		return name
	}
	return text + " in " + name
}

// describeScope returns the flags that decide how much is checked, defaults included.
func describeScope(flags *pflag.FlagSet) string {
	var words []string
	for _, name := range []string{"ref", "commits", "data-files", "scan", "depth", "since"} {
		if text, _ := flagText(flags, name); text != "" {
			words = append(words, "--"+name, text)
		}
	}
	return strings.Join(words, " ")
}
