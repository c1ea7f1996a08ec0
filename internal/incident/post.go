package incident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/icevet/icevet/internal/command"
	"github.com/icevet/icevet/internal/health"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/validate"
)

const (
	sendTimeout = 15 * time.Second
	lease       = 30 * time.Second // outlasts a claim's write, the send and the record of it
	// ownLease is that of a claim for the very same result: either the claimant died and this is its redelivery,
	// or Pub/Sub has delivered it twice.
	ownLease = 3 * time.Second
	poll     = 200 * time.Millisecond
)

// Message is something to tell Slack.
type Message struct {
	Occasion Occasion
	Incident Incident        // from Opened to Ended. Its Told is as it was before this message
	Result   validate.Result // on whose behalf it is posted, and all that a Notice says
	Summary  Summary         // with Flooded and Counted
	Status   health.Status   // of a Digest
	Route    string          // the channel, if not the default
	Thread   Thread          // the message that this one follows, if it can be edited
	Now      time.Time
	Window   time.Duration
	Bucket   string // the state bucket

	Reach command.Reach // what a printed command needs to reach the table
}

// Claim is part of each document for which messages are posted.
type Claim struct {
	Claimed  time.Time `json:"claimed_at,omitzero"` // an instance is posting
	Claimant string    `json:"claimant,omitempty"`  // the id of the result that it is handling
}

func (c *Claim) claim() *Claim { return c }

type claimable[T any] interface {
	*T
	claim() *Claim
}

// posting is how one kind of document gives a message, and records it.
type posting[T any] struct {
	update func(context.Context, func(*T)) (T, error)
	by     string // the id of the result that is being handled
	due    func(*T) (m Message, isDue bool)
	before func(Message) error // what must have happened once the message is recorded, if anything
	done   func(*T, Message, Thread)
}

// errClaimed says that another result's request is posting. That result is delivered again until it has succeeded.
var errClaimed = errors.New("another request is posting it")

// post is the one way of every message: it claims the document, posts, and records that it did. A claim runs out, so
// a message can be repeated and cannot be lost.
func post[T any, P claimable[T]](ctx context.Context, t *Tracker, p posting[T]) (value T, err error) {
	var m Message
	var claim Claim
	admitted := sync.OnceValue(func() bool { return t.posting.TryAcquire(1) })
	tried := false
	defer func() {
		if tried && admitted() {
			t.posting.Release(1)
		}
	}()
	for giveUp := time.Now().Add(ownLease + poll); ; {
		var isDue bool
		var obstacle error
		value, err = p.update(ctx, func(document *T) {
			held, now := P(document).claim(), t.Now()
			m, isDue = p.due(document)
			switch age := now.Sub(held.Claimed).Abs(); {
			case !isDue, *held == claim && !claim.Claimed.IsZero(): // an earlier try of the write has got through
				obstacle = nil
			case held.Claimant != p.by && age < lease:
				obstacle = errClaimed
			case age < ownLease:
				obstacle = state.ErrBusy
			default:
				tried, obstacle = true, fmt.Errorf("%w: %d other alerts are waiting for Slack", state.ErrBusy, mostPosting)
				if admitted() {
					claim, obstacle = Claim{now.UTC().Round(0), p.by}, nil
					*held = claim
				}
			}
		})
		if err != nil || !isDue {
			return value, err
		}
		if obstacle == nil {
			break
		}
		if tried || errors.Is(obstacle, errClaimed) || time.Now().After(giveUp) || !state.Pause(ctx, poll) {
			return value, obstacle
		}
	}

	var thread Thread
	if p.before != nil {
		err = p.before(m)
	}
	if err == nil {
		thread, err = t.say(ctx, m)
	}
	// The outcome is worth recording though the caller has hung up.
	value, recordErr := p.update(context.WithoutCancel(ctx), func(document *T) {
		if held := P(document).claim(); held.Claimed.Equal(claim.Claimed) {
			*held = Claim{}
		}
		if err == nil {
			p.done(document, m, thread)
		}
	})
	if err != nil { // a claim that could not be released runs out
		return value, err
	}
	return value, recordErr
}

func (t *Tracker) say(ctx context.Context, m Message) (Thread, error) {
	uri := cmp.Or(m.Result.URI, "gs://"+t.Book.Name)
	if t.Say == nil {
		t.Log.Warn("no alert was posted, as Slack is not set up", "uri", uri)
		return m.Thread, nil
	}
	m.Now, m.Window, m.Bucket, m.Reach.Aliases = t.Now(), t.Window, t.Book.Name, t.Options.SchemeAliases
	if t.Names != nil {
		m.Reach.Catalog, m.Reach.Warehouse = t.Names.Config.URL, t.Names.Config.Warehouse
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	thread, err := t.Say(ctx, m)
	if err == nil && m.Occasion != Changed && m.Occasion != Counted {
		t.Log.Info("posted an alert", "uri", uri)
	}
	return thread, err
}

// updateOf returns the update of one document.
func updateOf[T state.Labelled](b *state.Bucket, name string) func(context.Context, func(*T)) (T, error) {
	return func(ctx context.Context, step func(*T)) (T, error) { return state.Update(ctx, b, name, step) }
}
