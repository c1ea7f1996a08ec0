package gate

import (
	"bytes"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/readers"
)

const mostTables = 1000 // in one transaction

type kind int

const (
	other kind = iota
	config
	update
	transaction
	register
)

// route is what a request's path says. Its texts are escaped as the caller escaped them.
type route struct {
	kind             kind
	base             string // up to and with the catalog's prefix
	namespace, table string
}

// routeOf goes by the end of the path, as a prefix may have any number of parts. It allows for the
// spellings that some server takes for the same route.
func routeOf(r *http.Request) route {
	parts := strings.Split(path.Clean(r.URL.EscapedPath()), "/")
	from := func(back int) string { return parts[max(0, len(parts)-back)] }
	is := func(back int, word string) bool {
		part, _, _ := strings.Cut(from(back), ";")
		return strings.EqualFold(unescape(part), word)
	}
	before := func(back int) string { return strings.Join(parts[:len(parts)-back], "/") }
	writes := r.Method == http.MethodPost
	switch {
	case r.Method == http.MethodGet && is(2, "v1") && is(1, "config"):
		return route{kind: config}
	case writes && is(4, "namespaces") && is(2, "tables"):
		return route{update, before(4), from(3), from(1)}
	case writes && is(3, "namespaces") && is(1, "register"):
		return route{register, before(3), from(2), ""}
	case writes && is(2, "transactions") && is(1, "commit"):
		return route{kind: transaction, base: before(2)}
	}
	return route{}
}

// unescape reads + as a space, which is how Java writes one.
func unescape(part string) string {
	if text, err := url.QueryUnescape(part); err == nil {
		return text
	}
	return part
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// levels separates those of a namespace. Catalogs that announce another separator still take this one.
const levels = "\x1f"

func (r route) name() string {
	return strings.Trim(strings.ReplaceAll(unescape(r.namespace), levels, ".")+"."+unescape(r.table), ".")
}

func (r route) namespacePath() string { return r.base + "/namespaces/" + r.namespace }
func (r route) tablePath() string     { return r.namespacePath() + "/tables/" + r.table }

// change is what a request does to one table.
type change struct {
	route
	loaded
	commit
	registration
}

type commit struct {
	Identifier struct {
		Namespace []string `json:"namespace"`
		Name      string   `json:"name"`
	} `json:"identifier"`
	Requirements []iceberg.Requirement `json:"requirements"`
	Updates      []iceberg.Update      `json:"updates"`
}

type registration struct {
	Name      string `json:"name"`
	File      string `json:"metadata-location"`
	Overwrite bool   `json:"overwrite"`
}

func (r route) parse(body []byte, encoding string) (changes []*change, err error) {
	if body, err = decode(body, encoding); err != nil {
		return nil, err
	} else if bytes.Count(body, []byte(",")) > bodyItems {
		return nil, limit.Errorf("the request has more items than the limit of %d", bodyItems)
	}
	c := &change{route: r}
	switch r.kind {
	case update:
		return []*change{c}, iceberg.Unmarshal(body, &c.commit)
	case register:
		err = iceberg.Unmarshal(body, &c.registration)
		c.table = escape(c.Name)
		return []*change{c}, err
	}
	var all struct {
		Commits []commit `json:"table-changes"`
	}
	if err = iceberg.Unmarshal(body, &all); err != nil {
		return nil, err
	} else if len(all.Commits) > mostTables {
		return nil, limit.Errorf("the transaction has more tables than the limit of %d", mostTables)
	}
	for _, one := range all.Commits {
		r.namespace, r.table = escape(strings.Join(one.Identifier.Namespace, levels)), escape(one.Identifier.Name)
		if i := slices.IndexFunc(changes, func(c *change) bool { return c.route == r }); i >= 0 {
			changes[i].Updates = append(changes[i].Updates, one.Updates...) // its requirements are of the table half way
		} else {
			changes = append(changes, &change{route: r, commit: one})
		}
	}
	return changes, nil
}

// creates reports whether the change may make a table that is not there yet.
func (c *change) creates() bool {
	return c.kind == register || slices.ContainsFunc(c.Requirements, iceberg.Requirement.Creates)
}

// summaries yields those of the snapshots that the change adds.
func (c *change) summaries(yield func(iceberg.Summary) bool) {
	for _, u := range c.Updates {
		if u.Snapshot == nil {
			continue
		}
		if !yield(u.Snapshot.Summary()) {
			return
		}
	}
}

// matters reports whether the change can break the table. Others cost neither a load nor a read.
func (c *change) matters() bool {
	return c.kind == register || slices.ContainsFunc(c.Updates, func(u iceberg.Update) bool {
		_, mapping := u.Updates[iceberg.NameMappingKey]
		mapping = mapping || slices.Contains(u.Removals, iceberg.NameMappingKey)
		upgrade := u.Action == "upgrade-format-version" // which some engine may not read
		_, engines := u.Updates[readers.Property]       // which may be malformed
		return mapping || upgrade || engines || slices.Contains(iceberg.Consequential, u.Action)
	})
}
