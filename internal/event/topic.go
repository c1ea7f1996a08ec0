package event

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2"

	"github.com/icevet/icevet/internal/settings"
)

// publishTimeout ends the client's own retries, which the context of a Publish does not.
const publishTimeout = 30 * time.Second

// Topic is a publisher with a client of its own.
type Topic struct {
	*pubsub.Publisher
	client *pubsub.Client
}

// OpenTopic honours PUBSUB_EMULATOR_HOST. It makes no call, so a topic that is missing or forbidden shows
// at the first Publish.
func OpenTopic(ctx context.Context, name string) (*Topic, error) {
	name, err := settings.ParseTopic(name)
	if err != nil {
		return nil, err
	}
	// The client keeps its context to refresh tokens.
	client, err := pubsub.NewClient(context.WithoutCancel(ctx), strings.Split(name, "/")[1])
	if err != nil {
		return nil, fmt.Errorf("connecting to Pub/Sub: %w", err)
	}
	publisher := client.Publisher(name)
	publisher.PublishSettings.Timeout = publishTimeout
	return &Topic{publisher, client}, nil
}

// Send returns nil once Pub/Sub has all of the messages.
func (t *Topic) Send(ctx context.Context, messages ...*pubsub.Message) error {
	var results []*pubsub.PublishResult
	for _, m := range messages {
		results = append(results, t.Publish(ctx, m))
	}
	for _, r := range results {
		if _, err := r.Get(ctx); err != nil {
			return fmt.Errorf("publishing to %s: %w", t, err)
		}
	}
	return nil
}

// Close abandons what has not been published yet.
func (t *Topic) Close() error {
	err := t.client.Close()
	t.Stop()
	return err
}
