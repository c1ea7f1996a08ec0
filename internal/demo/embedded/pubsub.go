package embedded

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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

// PubSub is pstest, with the push subscriptions and the limits on attributes that it lacks.
type PubSub struct {
	Addr string

	mu            sync.Mutex
	refusal       error
	published     map[string][]Message
	subscriptions []*Subscription
	unsettled     int
	deadLetters   []Message

	ctx    context.Context
	pushes sync.WaitGroup
}

// NewPubSub starts the service and sets PUBSUB_EMULATOR_HOST.
func NewPubSub(owner Owner) *PubSub {
	ctx, cancel := context.WithCancel(context.Background())
	p := &PubSub{ctx: ctx, published: map[string][]Message{}}
	server := pstest.NewServerWithAddress("127.0.0.1:0", pstest.ServerReactorOption{FuncName: "Publish", Reactor: reactor{p}})
	for _, name := range []string{EventsTopic, ResultsTopic} {
		must(server.GServer.CreateTopic(ctx, &pubsubpb.Topic{Name: name}))
	}
	owner.Cleanup(func() {
		server.Close()
		p.mu.Lock()
		cancel()
		p.mu.Unlock()
		p.pushes.Wait()
	})
	p.Addr = server.Addr
	owner.Setenv("PUBSUB_EMULATOR_HOST", p.Addr)
	return p
}

// Refuse fails every later publish with the code. OK ends that.
func (p *PubSub) Refuse(code codes.Code) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = status.Error(code, "refused")
}

// reactor sees each publish before pstest answers it.
type reactor struct{ *PubSub }

func (p reactor) React(request any) (handled bool, response any, err error) {
	publish := request.(*pubsubpb.PublishRequest)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusal != nil {
		return true, nil, p.refusal
	}
	for _, m := range publish.Messages {
		for key, value := range m.Attributes {
			if len(key) > 256 || len(value) > 1024 || strings.HasPrefix(key, "goog") {
				return true, nil, status.Errorf(codes.InvalidArgument, "the attribute %q breaks Pub/Sub's limits", key)
			}
		}
	}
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
