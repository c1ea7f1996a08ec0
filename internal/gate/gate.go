// Package gate is a proxy in front of an Iceberg REST catalog that keeps faulty commits from it.
//
// A commit is read (request.go), its tables are loaded as the caller (load.go) and judged (judge.go). Then
// it is either refused (refusal.go) or forwarded as it came (proxy.go). Nothing is kept between requests.
package gate

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store/gcs"
	"github.com/icevet/icevet/notify"
	"github.com/icevet/icevet/validate"
)

// Gate is the proxy. It does nothing after it has answered a request, since a Cloud Function has no CPU then.
type Gate struct {
	Config
	log     *slog.Logger
	store   *gcs.Store
	results *notify.Publisher // nil without a topic
	reports *reporter
	memory  *semaphore.Weighted // see sharedMemory
	large   chan struct{}       // of large bodies

	transport *http.Transport // to the catalog
	buffers   buffers
	proxyLog  *log.Logger
}

// Open makes the clients of a Gate, and calls nothing yet. They outlive ctx, so that the Gate can drain.
func Open(ctx context.Context, c Config, log *slog.Logger) (*Gate, error) {
	ctx = context.WithoutCancel(ctx)
	g := &Gate{Config: c, log: log, reports: newReporter(log), memory: semaphore.NewWeighted(sharedMemory), large: make(chan struct{}, largeBodies)}
	g.transport = newTransport(c.UpstreamTimeout)
	g.proxyLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	var err error
	if g.store, err = gcs.New(ctx); err != nil {
		return nil, err
	}
	if c.Topic == "" {
		return g, nil
	}
	if g.results, err = notify.NewPublisher(ctx, c.Topic); err != nil {
		return nil, errors.Join(err, g.store.Close())
	}
	g.reports.publish = g.results.Publish
	return g, nil
}

// Close releases the clients.
func (g *Gate) Close() error {
	if g.results == nil {
		return g.store.Close()
	}
	return errors.Join(g.store.Close(), g.results.Close())
}

// Serve answers until ctx ends, and then until the requests under way are answered.
func (g *Gate) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler: g, ReadHeaderTimeout: bodyTimeout, IdleTimeout: 15 * time.Minute, // longer than a load balancer's
		ErrorLog: slog.NewLogLogger(g.log.Handler(), slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	g.log.Info("draining")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bodyTimeout+g.TimeLimit+g.UpstreamTimeout+publishTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		return fmt.Errorf("some requests were still under way: %w", err)
	}
	return nil
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch route := routeOf(r); {
	case reads && r.URL.Path == "/healthz":
		fmt.Fprintln(w, "ok")
	case reads && r.URL.Path == "/metrics":
		g.reports.handler.ServeHTTP(w, r)
	case route.kind == config:
		r.Header.Del("Accept-Encoding") // the gate has to read the answer
		g.forward(w, r, withoutURI)
	case route.kind == other:
		g.forward(w, r, nil)
	default:
		g.commit(w, r, route)
	}
}

func (g *Gate) commit(w http.ResponseWriter, r *http.Request, route route) {
	body, release, err := g.readBody(w, r)
	defer release()
	switch {
	case errors.Is(err, errTooLarge) && !g.Observe:
		g.reports.count(refused)
		discardBody(w, r)
		answer(w, http.StatusRequestEntityTooLarge, "BadRequestException", "icevet refused this commit: "+err.Error()+". Only --observe lets it through.")
		return
	case err != nil && !limit.Is(err):
		answer(w, http.StatusBadRequest, "BadRequestException", "icevet did not receive the whole commit, and did not forward it")
		return
	}
	begin := time.Now()
	var verdicts []*verdict
	if err == nil {
		verdicts = g.check(r, route, body)
	} else {
		verdicts = []*verdict{unread(route, err)}
	}
	if r.Context().Err() != nil { // the caller has gone, and may be cleaning up; if it has not, silence would be a 200
		answer(w, http.StatusTooManyRequests, "TooManyRequestsException", "icevet did not forward this commit, since the request had run out of time")
		return
	}
	g.reports.seconds.Observe(time.Since(begin).Seconds())
	g.decide(w, r, verdicts)
}

// check returns a verdict for each table that has something to judge.
func (g *Gate) check(r *http.Request, route route, body []byte) []*verdict {
	changes, err := route.parse(body, r.Header.Get("Content-Encoding"))
	if err != nil {
		return []*verdict{unread(route, err)}
	}
	changes = slices.DeleteFunc(changes, func(c *change) bool { return !c.matters() })
	ctx, cancel := context.WithTimeout(r.Context(), g.TimeLimit)
	defer cancel()

	const tablesAtOnce = 8
	var group errgroup.Group
	group.SetLimit(tablesAtOnce)
	verdicts := make([]*verdict, len(changes))
	for i, c := range changes {
		group.Go(func() error {
			verdicts[i] = g.judge(ctx, r, c)
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(verdicts, func(v *verdict) bool { return v.Status == validate.Skip })
}

// decide answers the request. After forward, only the catalog or a 5xx speaks.
func (g *Gate) decide(w http.ResponseWriter, r *http.Request, verdicts []*verdict) {
	var objections []*verdict
	for _, v := range verdicts {
		g.weigh(v)
		if !v.objects || g.Observe {
			continue
		} else if v.denial != nil {
			g.reports.count(denied)
			v.denial.relay(w)
			return
		}
		objections = append(objections, v)
	}
	if len(objections) > 0 {
		discardBody(w, r)
		g.refuse(w, objections)
		return
	}
	accepted := false
	report := sync.OnceFunc(func() { g.reports.forwarded(verdicts, accepted) })
	defer report() // if the catalog gave no answer; the gate's own is sent when the handler returns
	g.forward(w, r, func(response *http.Response) error {
		accepted = response.StatusCode < http.StatusMultipleChoices
		report()
		return nil
	})
}

// weigh applies the silences and --on-unchecked.
func (g *Gate) weigh(v *verdict) {
	now := time.Now()
	v.faults = slices.DeleteFunc(g.Silences.Unsilenced(v.Result, now), func(f validate.Finding) bool { return f.Severity != validate.Fail })
	unchecked := !v.Complete() && g.Silences.Covering(v.Result, "", now) == nil
	v.objects = len(v.faults) > 0 || unchecked && g.RefuseUnchecked || v.denial != nil && v.denial.unauthenticated()
}
