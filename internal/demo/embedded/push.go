package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"google.golang.org/api/option"
)

// concurrency is that of one deployed instance.
const concurrency = 16

var pushClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4 * concurrency}}

// Subscription pushes a topic's messages until each is acknowledged or has run out of attempts.
type Subscription struct {
	Topic      string
	AlertsOnly bool          // the filter attributes.alert = "true"
	Endpoint   func() string // asked at each attempt, as a load balancer is
	Attempts   int
	Backoff    time.Duration
	Copies     int // how often each message is delivered; 0 means once

	slots chan struct{}
}

// Subscribe starts a subscription, which gets the messages published from now on.
func (p *PubSub) Subscribe(s Subscription) {
	s.slots = make(chan struct{}, concurrency)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.subscriptions = append(p.subscriptions, &s)
}

// Wire makes the two subscriptions of a deployment, both like s.
func (p *PubSub) Wire(s Subscription) {
	s.Topic, s.AlertsOnly = EventsTopic, false
	p.Subscribe(s)
	s.Topic, s.AlertsOnly = ResultsTopic, true
	p.Subscribe(s)
}

// Notify makes a bucket report each new object to the events topic. Start a PubSub first.
func (g *GCS) Notify(bucket string) {
	ctx := context.Background()
	client := must(storage.NewClient(ctx, option.WithEndpoint("http://"+g.Addr+"/storage/v1/"), option.WithoutAuthentication()))
	defer client.Close()
	must(client.Bucket(bucket).AddNotification(ctx, &storage.Notification{
		TopicProjectID: "embedded", TopicID: "events",
		PayloadFormat: storage.JSONPayload, EventTypes: []string{storage.ObjectFinalizeEvent},
	}))
}

// Notification returns what a bucket would report of a new object.
func Notification(uri string, generation int64, size int) Message {
	bucket, name, _ := strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
	number := strconv.FormatInt(generation, 10)
	data := must(json.Marshal(map[string]string{"bucket": bucket, "name": name, "generation": number, "size": strconv.Itoa(size)}))
	return Message{ID: "1", Data: data, PublishTime: time.Now(), Attributes: map[string]string{
		"eventType": "OBJECT_FINALIZE", "bucketId": bucket, "objectId": name, "objectGeneration": number,
	}}
}

// accept needs p.mu.
func (p *PubSub) accept(topic string, published *pubsubpb.PubsubMessage) {
	m := Message{strconv.Itoa(len(p.published[topic]) + 1), published.Data, published.Attributes, time.Now()}
	p.published[topic] = append(p.published[topic], m)
	for _, s := range p.subscriptions {
		if s.Topic != topic || s.AlertsOnly && m.Attributes["alert"] != "true" || p.ctx.Err() != nil {
			continue
		}
		for range cmp.Or(s.Copies, 1) {
			p.unsettled++
			p.pushes.Go(func() {
				acknowledged := s.deliver(p.ctx, m)
				p.mu.Lock()
				defer p.mu.Unlock()
				p.unsettled--
				if !acknowledged {
					p.deadLetters = append(p.deadLetters, m)
				}
			})
		}
	}
}

func (s *Subscription) deliver(ctx context.Context, m Message) (acknowledged bool) {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		s.slots <- struct{}{}
		status, _ := Push(ctx, s.Endpoint(), m, attempt)
		<-s.slots
		acknowledged = status/100 == 2
		if acknowledged || attempt >= s.Attempts {
			break
		}
		select {
		case <-time.After(s.Backoff):
		case <-ctx.Done():
		}
	}
	return acknowledged
}

// Push delivers a message once, and returns the status of the answer.
func Push(ctx context.Context, endpoint string, m Message, attempt int) (status int, err error) {
	body := must(json.Marshal(map[string]any{
		"message": m, "deliveryAttempt": attempt, "subscription": "projects/embedded/subscriptions/push",
	}))
	r := must(http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body)))
	r.Header.Set("Content-Type", "application/json")
	resp, err := pushClient.Do(r)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, err
}

// Settle waits until the given number of events has been published in all and no push is left to make.
// It returns the messages that ran out of attempts.
func (p *PubSub) Settle(ctx context.Context, events int) (deadLetters []Message, err error) {
	for {
		p.mu.Lock()
		seen, unsettled, deadLetters := len(p.published[EventsTopic]), p.unsettled, slices.Clone(p.deadLetters)
		p.mu.Unlock()
		if seen >= events && unsettled == 0 {
			return deadLetters, nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("%d of %d events came, and %d pushes are unsettled: %w", seen, events, unsettled, ctx.Err())
		}
	}
}
