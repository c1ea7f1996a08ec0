package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

func newTransport(timeout time.Duration) *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DisableCompression, t.ResponseHeaderTimeout = true, timeout
	// A commit is never sent twice, so the gate must give up an idle connection before the catalog does.
	t.MaxIdleConnsPerHost, t.IdleConnTimeout = t.MaxIdleConns, 4*time.Second
	return t
}

// direct points a request at the catalog. The catalog's own path, such as /catalog, is added unless the
// caller gave it, as one does that follows an address which the catalog built from X-Forwarded-Host.
func (g *Gate) direct(r *httputil.ProxyRequest) {
	target := *g.Upstream
	if strings.HasPrefix(r.Out.URL.Path, target.Path+"/") {
		target.Path, target.RawPath = "", ""
	}
	r.SetURL(&target)
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	r.SetXForwarded()
	for _, name := range [...]string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} { // a load balancer knows better
		if values := r.In.Header[name]; values != nil {
			r.Out.Header[name] = values
		}
	}
}

// forward shows the catalog's answer to see first, unless that is nil.
func (g *Gate) forward(w http.ResponseWriter, r *http.Request, see func(*http.Response) error) {
	w.Header()["Content-Type"] = nil // or one is guessed
	proxy := httputil.ReverseProxy{
		Rewrite: g.direct, Transport: g.transport, BufferPool: &g.buffers, ErrorLog: g.proxyLog, ErrorHandler: g.fail,
		ModifyResponse: func(response *http.Response) error {
			g.keepRedirect(response)
			if see == nil {
				return nil
			}
			return see(response)
		},
	}
	proxy.ServeHTTP(w, r)
}

// keepRedirect makes a redirect to the catalog's own host lead to the gate.
func (g *Gate) keepRedirect(response *http.Response) {
	to, err := url.Parse(response.Header.Get("Location"))
	if err == nil && response.StatusCode/100 == 3 && to.Scheme == g.Upstream.Scheme && to.Host == g.Upstream.Host {
		response.Header.Set("Location", to.RequestURI())
	}
}

// fail answers in the two ways that every client takes for an unknown outcome, and that none sends again.
func (g *Gate) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		g.reports.unanswered.Inc()
		g.log.Error("the catalog gave no answer that could be passed on", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	status := http.StatusBadGateway
	if errors.Is(err, context.DeadlineExceeded) {
		status = http.StatusGatewayTimeout
	}
	answer(w, status, "CommitStateUnknownException", "icevet gate got no usable answer from the catalog. If this was a commit, it may have landed.")
}

// answer writes an error of the REST protocol.
func answer(w http.ResponseWriter, status int, exception, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"message": message, "type": exception, "code": status}})
}

// withoutURI takes the catalog's own address out of its config, so that a client stays at the one it was given.
func withoutURI(response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return nil
	}
	body, err := readAll(response.Body)
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err == nil {
		body, err = decode(body, response.Header.Get("Content-Encoding"))
	}
	if err != nil {
		return fmt.Errorf("reading its config: %w", err)
	}
	var config map[string]json.RawMessage
	_ = json.Unmarshal(body, &config) // no client finds an address in one that does not parse
	found := false
	for _, part := range [...]string{"defaults", "overrides"} {
		var properties map[string]json.RawMessage
		if json.Unmarshal(config[part], &properties) == nil && properties["uri"] != nil {
			delete(properties, "uri")
			config[part], _ = json.Marshal(properties) // it has just been parsed
			found = true
		}
	}
	if !found {
		return nil
	}
	body, err = json.Marshal(config)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	response.Header.Del("Content-Encoding")
	response.Header.Del("Etag")
	return err
}

// buffers spares each request the proxy's 32 KiB.
type buffers struct{ pool sync.Pool }

type buffer [32 << 10]byte

func (b *buffers) Get() []byte {
	if kept, ok := b.pool.Get().(*buffer); ok {
		return kept[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(p []byte) { b.pool.Put((*buffer)(p)) }
