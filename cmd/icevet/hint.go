package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// hint is a command for the user to run next.
type hint struct {
	verb    string
	targets []string
	flags   []string
}

// String returns the command as a POSIX shell takes it, with nothing in it that would disturb a terminal.
func (h hint) String() string {
	words := slices.Concat([]string{"icevet", h.verb}, h.targets, h.flags)
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	if plain.Line(word) == word {
		return shellescape.Quote(word)
	}
	var format strings.Builder
	for i, b := range []byte(word) {
		if b < ' ' || b > '~' || strings.IndexByte(`\%'!`, b) >= 0 || i == 0 && b == '-' {
			fmt.Fprintf(&format, `\%03o`, b)
		} else {
			format.WriteByte(b)
		}
	}
	return `"$(printf '` + format.String() + `')"`
}

// hints joins the commands that differ only in their targets.
type hints []hint

func (all *hints) add(h hint) {
	i := slices.IndexFunc(*all, func(other hint) bool { return other.verb == h.verb && slices.Equal(other.flags, h.flags) })
	if i < 0 {
		i, *all = len(*all), append(*all, hint{verb: h.verb, flags: h.flags})
	}
	for _, target := range h.targets {
		if !slices.Contains((*all)[i].targets, target) {
			(*all)[i].targets = append((*all)[i].targets, target)
		}
	}
}

func (all hints) lines() (lines []string) {
	for _, h := range all {
		lines = append(lines, h.String())
	}
	return lines
}

// hinter knows what the user gave, so that a hint reaches the same table in the same way.
type hinter struct {
	catalog   []string // the flags that name it, if one is known
	aliases   map[string]string
	ref       string
	since     string // without which a repair would undo a loss that the user has accepted
	threshold validate.Status
}

// command returns the verb for a table, given by its name in the catalog, or else by its location or folder.
func (h hinter) command(verb, name, location string) hint {
	c := hint{verb: verb, targets: []string{location}}
	switch local := name == "" && store.Parse(location).Local(); {
	case local && !strings.Contains(location, "/") && location != ".", local && strings.HasPrefix(location, "-"):
		c.targets[0] = "./" + location // neither a table's name nor a flag
	case local:
	case h.catalog == nil && verb == "repair":
		c.flags = []string{"--catalog", "CATALOG_URL"}
	default:
		c.flags = slices.Clone(h.catalog)
	}
	// Some names would be taken for a flag or a location, and some cannot be typed.
	if name != "" && (location == "" || plain.Line(name) == name && name[0] != '-' && !strings.Contains(name, "/")) {
		c.targets[0] = name
	}
	var aliases []string
	for _, scheme := range slices.Sorted(maps.Keys(h.aliases)) {
		aliases = append(aliases, scheme+"="+h.aliases[scheme])
	}
	if aliases != nil {
		c.flags = append(c.flags, "--scheme-aliases", strings.Join(aliases, ","))
	}
	if cmp.Or(h.ref, "main") != "main" {
		c.flags = append(c.flags, "--ref", h.ref)
	}
	if h.since != "" {
		c.flags = append(c.flags, "--since", h.since)
	}
	if h.threshold == validate.Warn {
		c.flags = append(c.flags, "--fail-on", "warn")
	}
	return c
}

// whereRead returns a table's location, or for one on this machine its folder, whatever location it records.
func whereRead(table validate.Result) string {
	if l := store.Parse(table.URI); table.TableName == "" && l.Local() {
		return path.Join(l.Path, "../..")
	}
	return table.Table
}
