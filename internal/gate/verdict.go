package gate

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate"
)

// verdict is what the gate makes of one table's part in a request.
type verdict struct {
	validate.Result
	registers bool
	creates   bool   // see change.creates
	snapshots bool   // the change adds one
	streams   bool   // a streaming job has sent it
	guarded   bool   // its texts may tell of files that the caller has no right to
	stale     bool   // see change.stale
	doubtful  bool   // the catalog is likely to turn the request down, so it is news only if it does not
	denial    *reply // see loaded

	faults  []validate.Finding // the failures that no silence covers
	objects bool               // it is reason to keep the request from the catalog
}

// textBytes bounds a text that the caller has chosen.
const textBytes = 1000

func notChecked(what string, err error) *verdict {
	return &verdict{Result: validate.NotExamined(validate.Object{}, validate.KindCommit, what, err)}
}

// unread is the verdict on a request that cannot be taken apart.
func unread(r route, err error) *verdict {
	if !limit.Is(err) {
		err = limit.Unsupportedf("%v", err)
	}
	v := notChecked("the request", err)
	v.doubtful = true
	return v.about(&change{route: r})
}

// mayPass reports whether the same commit may get through at another try.
func (v *verdict) mayPass() bool {
	return v.stale || len(v.faults) == 0 && v.Obstacle().Cause == limit.Time
}

// about completes the result. No metadata file stands for a commit yet, so its URI is the table's.
func (v *verdict) about(c *change) *verdict {
	var id [16]byte
	rand.Read(id[:])
	v.ID, v.Trigger, v.TableName = hex.EncodeToString(id[:]), "gate", plain.Clip(c.name(), textBytes)
	v.creates = c.creates()
	for summary := range c.summaries {
		v.snapshots = true
		v.streams = v.streams || summary.FromStream()
	}
	if c.current != nil {
		v.Table, v.TableUUID = cmp.Or(v.Table, plain.Clip(c.current.Location, textBytes)), cmp.Or(v.TableUUID, plain.Clip(c.current.UUID, textBytes))
	}
	v.URI = cmp.Or(v.URI, v.Table, v.TableName, "a transaction")
	return v
}
