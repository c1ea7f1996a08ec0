package gate

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/state"
)

// loaded is what the catalog told the caller of a table. Storage may be read only if err is nil.
type loaded struct {
	current *iceberg.Metadata // nil for a new table
	file    string            // where current is stored
	err     error
	denial  *reply // if err is that the catalog would not show it to this caller
}

// reply is the catalog's answer to a load.
type reply struct {
	status int
	header http.Header
	body   []byte
}

const statusTokenExpired = 419

func (r *reply) unauthenticated() bool {
	return r.status == http.StatusUnauthorized || r.status == statusTokenExpired
}

// hidden is how catalogs answer both for what is not there and for what the caller may not see.
func (r *reply) hidden() bool {
	return r.status == http.StatusForbidden || r.status == http.StatusNotFound
}

// denies leaves out the answers of a catalog that is only busy.
func (r *reply) denies() bool {
	return r.status/100 == 4 && r.status != http.StatusRequestTimeout && r.status != http.StatusTooManyRequests
}

func (r *reply) relay(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body)
}

// lagWait is how long a catalog's read replica gets to catch up.
const lagWait = 250 * time.Millisecond

// loadFresh loads a second time if the first answer may be older than the one that the writer had.
func (g *Gate) loadFresh(ctx context.Context, caller *http.Request, c *change, memory *claim) {
	c.loaded = g.load(ctx, caller, c, memory)
	if !c.mayLag() {
		return
	}
	c.loaded = loaded{}
	memory.release()
	state.Pause(ctx, lagWait) // if ctx ends, the load fails
	c.loaded = g.load(ctx, caller, c, memory)
}

// load asks for the table, and for its namespace if the table is yet to be made.
func (g *Gate) load(ctx context.Context, caller *http.Request, c *change, memory *claim) loaded {
	what := "table"
	r, err := g.get(ctx, caller, c.tablePath(), memory)
	if err == nil && r.hidden() && c.creates() {
		what = "namespace"
		r, err = g.get(ctx, caller, c.namespacePath(), memory)
	}
	switch {
	case err != nil:
		return loaded{err: err}
	case r.denies():
		return loaded{denial: r, err: &limit.Error{Cause: limit.Denied, Detail: fmt.Sprintf("the catalog answered %d when the %s was loaded as the caller", r.status, what)}}
	case r.status != http.StatusOK:
		return loaded{err: &limit.Error{Cause: limit.Time, Detail: fmt.Sprintf("the catalog answered %d when the %s was loaded", r.status, what)}}
	case what == "namespace":
		return loaded{}
	}
	return parseTable(ctx, r.body)
}

func parseTable(ctx context.Context, body []byte) loaded {
	var table loaded
	answer := struct {
		Location *string `json:"metadata-location"`
		Metadata inPlace `json:"metadata"`
	}{&table.file, func(text []byte) {
		table.err = ranged.ReadHeld(ctx, text, time.Time{}, func(in *ranged.File) (err error) {
			table.current, err = iceberg.ReadMetadata(in)
			return err
		})
	}}
	err := iceberg.Unmarshal(body, &answer)
	switch {
	case limit.Is(table.err):
		return loaded{err: table.err}
	case err != nil || table.err != nil || table.current == nil || table.current.FormatVersion == 0:
		return loaded{err: limit.Unsupportedf("the catalog's answer has no table metadata that can be read")}
	}
	return table
}

// inPlace is given a JSON value where it lies in the text, which spares a copy.
type inPlace func(text []byte)

func (f *inPlace) UnmarshalJSON(text []byte) error {
	(*f)(text)
	return nil
}

// notForLoads are the headers that belong to the commit or its connection. All others go along, since any may
// sign the caller in or name a tenant, and a catalog that vends credentials may insist on X-Iceberg-Access-Delegation.
var notForLoads = []string{"Content-", "If-", "Idempotency-Key", "Accept-Encoding", "Expect", "Range", "Connection", "Keep-Alive",
	"Proxy-", "Trailer", "Upgrade", "Http2-Settings"}

// get follows no redirect, which would take the caller's token along.
func (g *Gate) get(ctx context.Context, caller *http.Request, path string, memory *claim) (*reply, error) {
	out := (&http.Request{Method: http.MethodGet, URL: &url.URL{RawPath: path}, Header: caller.Header.Clone()}).WithContext(ctx)
	out.URL.Path, _ = url.PathUnescape(path) // its parts were escaped by net/url
	for name := range out.Header {
		for _, prefix := range notForLoads {
			if strings.HasPrefix(name, prefix) {
				delete(out.Header, name)
			}
		}
	}
	g.direct(&httputil.ProxyRequest{In: caller, Out: out})
	response, err := g.transport.RoundTrip(out)
	if err != nil {
		return nil, &limit.Error{Cause: limit.Time, Detail: "the catalog did not answer a load: " + err.Error()}
	}
	defer response.Body.Close()
	body, err := readAnswer(ctx, response, memory)
	if err != nil && !limit.Is(err) {
		err = &limit.Error{Cause: limit.Time, Detail: "the catalog's answer to a load was cut short: " + err.Error()}
	}
	return &reply{response.StatusCode, response.Header, body}, err
}

var errMetadataBytes = limit.Bytes("the table's metadata", limit.MetadataBytes)

// readAnswer admits the check, and leaves all but the start of a large answer unread until then. A caller
// whom the catalog turns away takes no room.
func readAnswer(ctx context.Context, response *http.Response, memory *claim) ([]byte, error) {
	const startBytes = 256 << 10
	start, err := io.ReadAll(io.LimitReader(response.Body, startBytes))
	size := response.ContentLength
	switch {
	case err != nil || response.StatusCode != http.StatusOK:
		return start, err
	case len(start) < startBytes:
		return start, memory.admit(ctx, int64(len(start)))
	case size > limit.MetadataBytes:
		return nil, errMetadataBytes
	case size < 0: // the catalog has not said
		size = limit.MetadataBytes
	}
	if err := memory.admit(ctx, size); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), response.Body), size+1))
	if len(body) > limit.MetadataBytes {
		return nil, errMetadataBytes
	}
	memory.shrink(int64(len(body)))
	return body, err
}
