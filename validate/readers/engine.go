package readers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/icevet/icevet/internal/plain"
)

// Property is the table property that names a table's own engines.
const Property = "icevet.engines"

// Engine is one release of a reader. A service, such as BigQuery, has no version.
type Engine struct {
	Name    string `json:"engine"`
	Version string `json:"version,omitempty"`
}

// String spells the engine as in prose.
func (e Engine) String() string {
	name := e.Name
	if rows := RowsOf(string(PlainTable), e.Name); rows != nil {
		name = rows[0].Engine
	}
	return strings.TrimSpace(name + " " + e.Version)
}

// Engines is the readers of a table.
type Engines []Engine

// String gives the list as Parse reads it.
func (list Engines) String() string {
	var pairs []string
	for _, e := range list {
		pairs = append(pairs, strings.TrimSuffix(e.Name+"="+e.Version, "="))
	}
	return strings.Join(pairs, ",")
}

// Newest returns each engine of the table of outcomes, in the newest release that it names. The list is shared.
var Newest = sync.OnceValue(func() (list Engines) {
	for _, row := range Rows() {
		name := strings.ToLower(row.Engine)
		i := slices.IndexFunc(list, func(e Engine) bool { return e.Name == name })
		if i < 0 {
			list = append(list, Engine{name, row.Versions.From})
		} else if plain.CompareVersions(row.Versions.From, list[i].Version) > 0 {
			list[i].Version = row.Versions.From
		}
	}
	return list
})

const mostEngines = 32

var (
	betweenNameAndVersion = regexp.MustCompile(`\s*[=:]\s*|\s+(v?\d)`)
	versionPattern        = regexp.MustCompile(`^\d{1,6}(\.\d{1,6}){0,3}$`)
)

// Parse reads a list such as "trino=481, Spark 3.5.8". Nothing, or "none", is an empty list.
func Parse(text string) (list Engines, _ error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if text == "none" {
		return nil, nil
	}
	text = betweenNameAndVersion.ReplaceAllString(text, "=$1")
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || r == ' ' }) {
		e, err := parseEngine(pair)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(list, e) {
			list = append(list, e)
		}
		if len(list) > mostEngines {
			return nil, fmt.Errorf("the list has more than %d engines", mostEngines)
		}
	}
	return list, nil
}

func parseEngine(pair string) (Engine, error) {
	name, version, _ := strings.Cut(pair, "=")
	e, known := Engine{name, strings.TrimPrefix(version, "v")}, Newest()
	var problem string
	switch i := slices.IndexFunc(known, func(k Engine) bool { return k.Name == name }); {
	case i < 0:
		problem = "names no engine that icevet knows"
	case known[i].Version == "":
		return known[i], nil
	case !versionPattern.MatchString(e.Version):
		problem = "needs a version of numbers and dots"
	default:
		return e, nil
	}
	var names []string
	for _, k := range known {
		names = append(names, k.Name)
	}
	return e, fmt.Errorf("%q %s: write a list such as trino=481,spark=3.5.8; the names are %s", plain.Clip(pair, 100), problem, strings.Join(names, ", "))
}
