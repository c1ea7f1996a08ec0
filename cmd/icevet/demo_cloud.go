package main

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/icevet/icevet/function"
	"github.com/icevet/icevet/internal/demo"
	"github.com/icevet/icevet/internal/demo/embedded"
)

const demoAttempts = 3

// demoCloud is a deployment on this machine.
type demoCloud struct {
	gcs     *embedded.GCS
	pubsub  *embedded.PubSub
	slack   *embedded.Slack
	log     demoLog
	uploads int
}

// process owns the embedded services. Like the framework, they run until it ends.
type process struct{}

func (process) Setenv(key, value string) { _ = os.Setenv(key, value) } // fails only on a malformed key
func (process) Cleanup(func())           {}

func startDemoCloud(ctx context.Context) (*demoCloud, error) {
	const stateBucket = "icevet-state"
	c := &demoCloud{pubsub: embedded.NewPubSub(process{}), gcs: embedded.NewGCS(process{}, demoBucket, stateBucket), slack: embedded.NewSlack(process{})}
	c.gcs.Notify(demoBucket)

	environ := append([]string{"ICEVET_ENGINES=" + demo.Engines}, os.Environ()...)
	environ = append(environ, "ICEVET_RESULTS_TOPIC="+embedded.ResultsTopic, "ICEVET_STATE_BUCKET="+stateBucket,
		"ICEVET_CATALOG_URL=", "ICEVET_EVENTS_TOPIC=") // a real catalog does not have these tables
	if strings.TrimSpace(os.Getenv("ICEVET_SLACK_WEBHOOK_URL")+os.Getenv("ICEVET_SLACK_BOT_TOKEN")) == "" {
		environ = append(environ, "ICEVET_SLACK_WEBHOOK_URL="+c.slack.WebhookURL, "ICEVET_ROUTES=")
	}
	f, err := function.New(ctx, environ, &c.log)
	if err != nil {
		return nil, err
	}

	// The framework takes a port and does not say which one 0 gave it.
	free, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	for failed := startFramework(ctx, f, strconv.Itoa(address.Port)); ; {
		select {
		case err := <-failed:
			return nil, err
		case <-time.After(5 * time.Millisecond):
		}
		if conn, err := net.DialTCP("tcp", nil, address); err == nil {
			conn.Close()
			break
		}
	}
	c.pubsub.Wire(embedded.Subscription{
		Endpoint: func() string { return "http://" + address.String() }, Attempts: demoAttempts, Backoff: 500 * time.Millisecond,
	})
	return c, nil
}

// demoLog follows the function's log, which alone knows what became of a post to a real Slack.
type demoLog struct {
	posts     atomic.Int64
	lastError atomic.Value // a string
}

func (l *demoLog) Write(line []byte) (int, error) {
	var entry struct{ Message, Error string }
	err := json.Unmarshal(line, &entry)
	if entry.Message == "posted an alert" {
		l.posts.Add(1)
	}
	if entry.Error != "" {
		l.lastError.Store(entry.Error)
	}
	return len(line), err
}
