package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
)

// REST is an Iceberg REST catalog. It is safe for concurrent use, and outlives the context of Connect.
type REST struct {
	client
	root      string // before /v1
	prefix    string
	separator string // between the levels of a namespace, escaped
}

// Connect asks the catalog for its configuration.
func Connect(ctx context.Context, c Config) (*REST, error) {
	r := &REST{client: client{http: c.httpClient(), tokens: newTokens(c), firstWait: firstWait}, root: c.URL}
	var config struct{ Defaults, Overrides map[string]string }
	path := "/v1/config"
	if c.Warehouse != "" {
		path += "?warehouse=" + escape(c.Warehouse)
	}
	if err := r.call(ctx, request{url: r.root + path}, &config); err != nil {
		return nil, fmt.Errorf("%s: %w", c.URL, err)
	}
	if moved := BaseURL(config.Overrides["uri"]); moved != r.root && r.canMove(ctx, moved, path) {
		r.root = moved
	}
	r.prefix = strings.Trim(cmp.Or(config.Overrides["prefix"], config.Defaults["prefix"]), "/")
	r.separator = cmp.Or(config.Overrides["namespace-separator"], config.Defaults["namespace-separator"], "%1F")
	return r, nil
}

// canMove reports whether to use the address that the catalog gives for itself. Behind a proxy or a
// tunnel that may be one that would expose the token, or that cannot be reached from here.
func (r *REST) canMove(ctx context.Context, root, path string) bool {
	from, _ := webURL(r.root)
	if to, ok := webURL(root); !ok || from.Scheme == "https" && to.Scheme != "https" {
		return false
	}
	_, err := r.try(ctx, request{url: root + path})
	f, failed := errors.AsType[*failure](err)
	return !failed || !f.unsent
}

// base is the URL up to and with the prefix.
func (r *REST) base() string { return strings.TrimSuffix(r.root+"/v1/"+r.prefix, "/") }

// Table is a table of a REST catalog.
type Table struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
	catalog   *REST
}

func (t Table) String() string { return strings.Join(t.Namespace, ".") + "." + t.Name }

func (r *REST) escape(namespace []string) string {
	levels := make([]string, len(namespace))
	for i, level := range namespace {
		levels[i] = escape(level)
	}
	return strings.Join(levels, r.separator)
}

// escape suits a path and a query alike, and servers that read + as a space in either.
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func (t Table) url() string {
	return t.catalog.base() + "/namespaces/" + t.catalog.escape(t.Namespace) + "/tables/" + escape(t.Name)
}

// Load reads the current metadata.
func (t Table) Load(ctx context.Context) (State, error) { return t.load(ctx, "") }

// Metadata is Load for a caller that needs the metadata parsed, and not its file.
func (t Table) Metadata(ctx context.Context) (*iceberg.Metadata, error) {
	state, err := t.Load(ctx)
	if err != nil {
		return nil, err
	}
	return state.Parse()
}

func (t Table) load(ctx context.Context, query string) (s State, err error) {
	if err = t.catalog.call(ctx, request{url: t.url() + query}, &s); err == nil && (s.Location == "" || s.Metadata == nil) {
		err = errors.New("the catalog gave no metadata for it")
	}
	return s, err
}

// Commit makes the update if the branch is still where it is in base.
func (t Table) Commit(ctx context.Context, base State, u Update) error {
	m, err := base.Parse()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	requirements := []map[string]any{
		{"type": "assert-table-uuid", "uuid": m.UUID},
		{"type": "assert-ref-snapshot-id", "ref": u.Branch, "snapshot-id": m.Head(u.Branch)},
	}
	if u.NameMapping != nil {
		requirements = append(requirements, map[string]any{"type": "assert-current-schema-id", "current-schema-id": m.SchemaID})
	}
	body := encode(map[string]any{"identifier": t, "requirements": requirements, "updates": u.Steps(m)})
	return t.catalog.call(ctx, request{url: t.url(), writes: true, body: body}, new(State))
}
