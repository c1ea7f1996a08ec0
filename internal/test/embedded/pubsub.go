package embedded

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	demo "github.com/icevet/icevet/internal/demo/embedded"
)

// The topics that exist.
const (
	EventsTopic  = demo.EventsTopic
	ResultsTopic = demo.ResultsTopic
)

// These are as the demo has them.
type (
	Message      = demo.Message
	Published    = demo.Published
	Subscription = demo.Subscription
)

// Push delivers a message once, and returns the status of the answer.
var Push = demo.Push

// PubSub is the demo's, with Pub/Sub's limits on attributes.
type PubSub struct {
	*demo.PubSub

	mu      sync.Mutex
	refusal error
}

// NewPubSub starts the service and sets PUBSUB_EMULATOR_HOST.
func NewPubSub(owner Owner) *PubSub {
	p := &PubSub{}
	p.PubSub = demo.NewPubSub(pstest.ServerReactorOption{FuncName: "Publish", Reactor: refuser{p}})
	owner.Cleanup(p.Close)
	owner.Setenv("PUBSUB_EMULATOR_HOST", p.Addr)
	return p
}

// Refuse fails every later publish with the code. OK ends that.
func (p *PubSub) Refuse(code codes.Code) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = status.Error(code, "refused")
}

// refuser sees each publish before the demo's service does.
type refuser struct{ *PubSub }

func (p refuser) React(request any) (handled bool, response any, err error) {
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
	return false, nil, nil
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
