package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/slack-go/slack"

	"github.com/icevet/icevet/internal/incident"
)

// Say words a message and sends it. It returns the thread in which a bot's later messages belong.
func (s *Slack) Say(ctx context.Context, m incident.Message) (incident.Thread, error) {
	thread, err := s.say(ctx, cmp.Or(m.Route, s.Channel), m)
	gone, isGone := errors.AsType[channelGone](err)
	if !isGone || s.BotToken == "" || m.Route == "" && m.Thread.TS == "" {
		return thread, err
	}
	why := fmt.Sprintf("This was meant for the channel %s, for which Slack answers %s.", cmp.Or(m.Route, m.Thread.Channel), gone)
	m.Thread = incident.Thread{}
	if m.Occasion == incident.Counted {
		m.Occasion = incident.Flooded
	}
	return s.say(ctx, s.Channel, m, footnote(noteBytes, why))
}

// say adds the notes to a message that it posts afresh.
func (s *Slack) say(ctx context.Context, channel string, m incident.Message, notes ...slack.Block) (incident.Thread, error) {
	post := func(said message) (incident.Thread, error) {
		said.Blocks = append(said.Blocks, notes...)
		return s.post(ctx, channel, said)
	}
	switch m.Occasion {
	case incident.Digest:
		return post(wordDigest(m))
	case incident.Notice:
		return post(wordNotice(m))
	case incident.Retries:
		return post(wordRetries(m.Result))
	case incident.Flooded, incident.Counted:
		return s.saySummary(ctx, m, post)
	case incident.Opened:
		return post(wordIncident(m))
	}
	expired := m.Occasion == incident.Ended && m.Incident.End.By == incident.ByExpiry
	if m.Thread.TS != "" {
		err := s.edit(ctx, m.Thread, wordIncident(m))
		if err == nil && m.Occasion != incident.Changed && !expired {
			err = s.reply(ctx, m.Thread, wordNews(m), m.Occasion == incident.Reminder)
		}
		if !errors.Is(err, errMessageGone) {
			return m.Thread, err
		}
		m.Thread = incident.Thread{}
	}
	switch {
	case expired:
		return m.Thread, nil
	case m.Occasion != incident.Ended && (s.BotToken != "" || !m.Incident.Told.Own): // there is nothing to follow
		return post(wordIncident(m))
	}
	return post(wordNews(m))
}

func (s *Slack) saySummary(ctx context.Context, m incident.Message, post func(message) (incident.Thread, error)) (incident.Thread, error) {
	summary := wordSummary(m)
	if m.Thread.TS != "" {
		var err error
		if m.Summary.Count > 0 {
			err = s.edit(ctx, m.Thread, summary)
		} else if err = s.edit(ctx, m.Thread, words("Over: many tables were failing at once")); err == nil {
			err = s.reply(ctx, m.Thread, summary, false)
		}
		if !errors.Is(err, errMessageGone) {
			return m.Thread, err
		}
	}
	return post(summary)
}
