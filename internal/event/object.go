package event

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"time"

	"cloud.google.com/go/pubsub/v2"

	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/gcs"
)

const (
	finalizeEvent     = "OBJECT_FINALIZE"
	backfillAttribute = "backfill"
	longAttribute     = "long"
)

// Object is the event of one new object.
type Object struct {
	gcs.Attrs
	// Partial says that the size or the generation is missing, as in a notification with no payload.
	Partial  bool
	Time     time.Time // zero if unknown
	Backfill bool
	Long     bool // its check did not fit in the time of an event, and has that of a job
}

// resource is the part of Cloud Storage's JSON for an object that matters here. Numbers come quoted or bare.
type resource struct {
	Bucket          string      `json:"bucket"`
	Name            string      `json:"name"`
	Generation      json.Number `json:"generation"`
	Size            json.Number `json:"size"`
	ContentEncoding string      `json:"contentEncoding,omitempty"`
	TimeCreated     string      `json:"timeCreated,omitempty"`
}

func decodeObject(data []byte, attributes map[string]string, sent time.Time) (*Object, error) {
	var r resource
	if len(data) > 0 {
		if err := json.Unmarshal(data, &r); err != nil {
			return nil, malformed("the object's description cannot be read: %v", err)
		}
	}
	o := &Object{Time: sent, Backfill: attributes[backfillAttribute] == "true", Long: attributes[longAttribute] == "true"}
	if sent.IsZero() {
		o.Time = earliest(r.TimeCreated)
	}
	o.Bucket, o.Name = cmp.Or(r.Bucket, attributes["bucketId"]), cmp.Or(r.Name, attributes["objectId"])
	if bucket, _ := settings.ParseBucket(o.Bucket); bucket == "" || bucket != o.Bucket || !gcs.ValidName(o.Name) {
		return nil, malformed("bucket %q and name %q are not those of an object", o.Bucket, o.Name)
	}
	var err error
	if o.Generation, err = number("generation", cmp.Or(string(r.Generation), attributes["objectGeneration"])); err != nil {
		return nil, err
	}
	if o.Size, err = number("size", string(r.Size)); err != nil {
		return nil, err
	}
	o.ContentEncoding, o.Partial = r.ContentEncoding, o.Generation == 0 || r.Size == ""
	return o, nil
}

func number(field, text string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, malformed("the object's %s is %q", field, text)
	}
	return n, nil
}

// Backfill returns the notification of a listed object, marked so that it raises no alert.
func Backfill(obj store.Object) (*pubsub.Message, error) {
	return notification(obj, map[string]string{backfillAttribute: "true"})
}

// HandOn publishes an object's event again, as a job that has more time.
func (t *Topic) HandOn(ctx context.Context, e *Object, obj store.Object) error {
	message, err := notification(obj, map[string]string{longAttribute: "true", backfillAttribute: strconv.FormatBool(e.Backfill)})
	if err != nil {
		return err
	}
	return t.Send(ctx, message)
}

func notification(obj store.Object, attributes map[string]string) (*pubsub.Message, error) {
	l := store.Parse(obj.URI)
	bucket, name := l.Host, l.Name()
	data, err := json.Marshal(resource{
		Bucket: bucket, Name: name, Generation: json.Number(obj.Generation), Size: json.Number(strconv.FormatInt(obj.Size, 10)),
	})
	maps.Copy(attributes, map[string]string{
		"eventType": finalizeEvent, "payloadFormat": "JSON_API_V1", "bucketId": bucket, "objectId": name, "objectGeneration": obj.Generation,
	})
	return &pubsub.Message{Data: data, Attributes: attributes}, err
}
