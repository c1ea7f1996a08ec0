// Package notify tells others of a result: all subscribers through Pub/Sub, and people through Slack.
package notify

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/pubsub/v2"

	"github.com/icevet/icevet/internal/event"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// maxAttribute is Pub/Sub's limit on the bytes of an attribute's value.
const maxAttribute = 1024

// Publisher publishes results to one topic. It is safe for concurrent use.
type Publisher struct {
	topic *event.Topic
}

// NewPublisher takes a topic's full name, projects/P/topics/T. It honours PUBSUB_EMULATOR_HOST.
func NewPublisher(ctx context.Context, name string) (*Publisher, error) {
	t, err := event.OpenTopic(ctx, name)
	if err != nil {
		return nil, err
	}
	t.PublishSettings.CountThreshold = 1 // a request is waiting, so do not wait for a batch
	return &Publisher{t}, nil
}

// Publish returns nil once Pub/Sub has the result. With alert, the message is marked for Slack.
func (p *Publisher) Publish(ctx context.Context, r validate.Result, alert bool) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	attributes := map[string]string{
		"schema_version": strconv.Itoa(r.SchemaVersion), "status": string(r.Status), "kind": string(r.Kind),
	}
	if l := store.Parse(r.URI); l.Cloud() {
		attributes["bucket"] = l.Host
	}
	var rules []string
	for _, f := range r.Findings {
		rules = append(rules, f.Rule)
	}
	slices.Sort(rules)
	for key, value := range map[string]string{"table": r.Table, "rules": strings.Join(slices.Compact(rules), ",")} {
		if value != "" {
			attributes[key] = plain.Clip(value, maxAttribute)
		}
	}
	if alert {
		attributes["alert"] = "true"
	}
	return p.topic.Send(ctx, &pubsub.Message{Data: data, Attributes: attributes})
}

// Close releases the client.
func (p *Publisher) Close() error { return p.topic.Close() }
