package embedded

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"

	"github.com/icevet/icevet/validate"
)

// The topics that exist.
const (
	EventsTopic  = "projects/embedded/topics/events"
	ResultsTopic = "projects/embedded/topics/results"
)

// Message is a published message, in the JSON form of a push.
type Message struct {
	ID          string            `json:"messageId"`
	Data        []byte            `json:"data"`
	Attributes  map[string]string `json:"attributes"`
	PublishTime time.Time         `json:"publishTime"`
}

// Published is a message of the results topic.
type Published struct {
	validate.Result
	Message Message
}

// PubSub is pstest, with the push subscriptions that it lacks.
type PubSub struct {
	Addr string

	mu            sync.Mutex
	published     map[string][]Message
	subscriptions []*Subscription
	unsettled     int
	deadLetters   []Message

	server *pstest.Server
	ctx    context.Context
	cancel func()
	pushes sync.WaitGroup
}

// NewPubSub starts the service. The given reactors see each request first.
func NewPubSub(first ...pstest.ServerReactorOption) *PubSub {
	p := &PubSub{published: map[string][]Message{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	last := pstest.ServerReactorOption{FuncName: "Publish", Reactor: reactor{p}}
	p.server = pstest.NewServerWithAddress("127.0.0.1:0", append(first, last)...)
	p.Addr = p.server.Addr
	for _, name := range []string{EventsTopic, ResultsTopic} {
		must(p.server.GServer.CreateTopic(p.ctx, &pubsubpb.Topic{Name: name}))
	}
	return p
}

// Close ends the service and its pushes.
func (p *PubSub) Close() {
	p.server.Close()
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.pushes.Wait()
}

// reactor sees each publish before pstest answers it.
type reactor struct{ *PubSub }

func (p reactor) React(request any) (handled bool, response any, err error) {
	publish := request.(*pubsubpb.PublishRequest)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range publish.Messages {
		p.accept(publish.Topic, m)
	}
	return false, nil, nil
}

// Messages returns all that has been published to a topic.
func (p *PubSub) Messages(topic string) []Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.published[topic])
}

// Results returns all that has been published to the results topic.
func (p *PubSub) Results() (results []Published) {
	for _, m := range p.Messages(ResultsTopic) {
		r := Published{Message: m}
		must(r, json.Unmarshal(m.Data, &r.Result))
		results = append(results, r)
	}
	return results
}
