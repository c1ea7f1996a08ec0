package event

import (
	"context"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2"
)

const jobAttribute = "icevet"

// JobKind is the value of a message's attribute "icevet".
type JobKind string

// Cloud Scheduler sends the first two, and the function fans them out as the others.
const (
	Tick       JobKind = "tick"
	Sweep      JobKind = "sweep"
	Revisit    JobKind = "incident" // of tables, each as its location and on a second line its uuid
	SweepTable JobKind = "table"    // of tables, by name
)

// Job is work that no object asks for.
type Job struct {
	Kind   JobKind
	Tables []string
	Time   time.Time // zero if unknown
}

const betweenTables = "\x00"

// Start publishes jobs.
func (t *Topic) Start(ctx context.Context, jobs ...Job) error {
	var messages []*pubsub.Message
	for _, job := range jobs {
		data := []byte(strings.Join(job.Tables, betweenTables))
		messages = append(messages, &pubsub.Message{Data: data, Attributes: map[string]string{jobAttribute: string(job.Kind)}})
	}
	return t.Send(ctx, messages...)
}
