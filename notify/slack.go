package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/state"
)

const (
	tries = 3 // of a post that is rate limited
	// A longer pause than maxWait is left to the redelivery.
	maxWait      = 5 * time.Second
	defaultPause = time.Second
	maxPause     = 10 * time.Minute
	maxAnswer    = 1 << 20
)

// message is Block Kit with the text that notifications show.
type message struct {
	Text   string
	Blocks []slack.Block
}

// Slack words and sends what an incident.Tracker has to say. A post counts only if Slack says that it
// took it, and no error holds the webhook URL or the token. It is safe for concurrent use.
type Slack struct {
	WebhookURL        string // or else the next two
	BotToken, Channel string
	APIURL            string // the Web API's address, if not https://slack.com/api/

	// Unix nanoseconds, from the latest Retry-After. Slack limits each method by itself.
	postsFrom, editsFrom atomic.Int64
}

// errMessageGone is the error of an edit that Slack will never take.
var errMessageGone = errors.New("the message can no longer be edited")

// channelGone is Slack's word for a channel that takes no posts until somebody acts.
type channelGone string

func (c channelGone) Error() string { return string(c) }

// post sends m to a channel, which a webhook ignores. Only a bot gets a thread.
func (s *Slack) post(ctx context.Context, channel string, m message, options ...slack.MsgOption) (thread incident.Thread, err error) {
	err = s.call(ctx, &s.postsFrom, func() (err error) {
		if s.WebhookURL != "" {
			return slack.PostWebhookCustomHTTPContext(ctx, s.WebhookURL, strictClient, &slack.WebhookMessage{
				Text: m.Text, Blocks: &slack.Blocks{BlockSet: m.Blocks}, UnfurlLinks: new(false), UnfurlMedia: new(false),
			})
		}
		thread.Channel, thread.TS, err = s.api().PostMessageContext(ctx, channel, append(options, m.options())...)
		thread.Channel = cmp.Or(thread.Channel, channel)
		return err
	})
	return thread, err
}

// reply posts in a thread, and with broadcast shows the reply in the channel too.
func (s *Slack) reply(ctx context.Context, to incident.Thread, m message, broadcast bool) error {
	options := []slack.MsgOption{slack.MsgOptionTS(to.TS)}
	if broadcast {
		options = append(options, slack.MsgOptionBroadcast())
	}
	_, err := s.post(ctx, to.Channel, m, options...)
	return err
}

// edit replaces the first message of a thread.
func (s *Slack) edit(ctx context.Context, at incident.Thread, m message) error {
	if s.BotToken == "" { // a webhook has taken the place of the bot that posted it
		return errMessageGone
	}
	return s.call(ctx, &s.editsFrom, func() error {
		_, _, _, err := s.api().UpdateMessageContext(ctx, at.Channel, at.TS, m.options(), slack.MsgOptionParse(false))
		return err
	})
}

func (m message) options() slack.MsgOption {
	return slack.MsgOptionCompose(slack.MsgOptionText(m.Text, false), slack.MsgOptionBlocks(m.Blocks...), slack.MsgOptionDisableMarkdown(),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
}

var strictClient = &http.Client{Transport: strictTransport{}}

func (s *Slack) api() *slack.Client {
	return slack.New(s.BotToken, slack.OptionHTTPClient(strictClient), slack.OptionAPIURL(strings.TrimSuffix(cmp.Or(s.APIURL, slack.APIURL), "/")+"/"))
}

// call sits out a short rate limit.
func (s *Slack) call(ctx context.Context, notBefore *atomic.Int64, send func() error) error {
	for try := 1; ; try++ {
		pause := max(0, time.Until(time.Unix(0, notBefore.Load())))
		if pause > maxWait || try > tries {
			return fmt.Errorf("posting to Slack: rate limited (429) for another %v", pause.Round(time.Second))
		}
		state.Pause(ctx, pause) // if ctx ends, the send fails
		err := send()
		if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
			notBefore.Store(time.Now().Add(min(limited.RetryAfter, maxPause)).UnixNano())
			continue
		}
		return s.redact(err)
	}
}

// redact keeps the secrets out of an error. Only icevet's own errors stay what they are.
func (s *Slack) redact(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if gone, ok := errors.AsType[channelGone](err); ok {
		return fmt.Errorf("posting to Slack: %w", gone)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errMessageGone):
		return errMessageGone
	}
	return errors.New("posting to Slack: " + strings.ReplaceAll(err.Error(), cmp.Or(s.WebhookURL, s.BotToken), "[secret]"))
}

// errorCode matches Slack's own, such as channel_not_found. Other text is not repeated: a proxy's error
// page may quote the URL.
var errorCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

// strictTransport turns every answer but Slack's "ok" into an error. Left alone, slack-go follows
// redirects, takes any 200 for success and drops the reason for a refusal.
type strictTransport struct{}

func (strictTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests {
		pause := defaultPause
		if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); err == nil {
			pause = time.Duration(seconds) * time.Second
		}
		return nil, &slack.RateLimitedError{RetryAfter: pause}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, err
	}

	// A webhook answers in a word, the Web API in JSON.
	var answer struct {
		OK    bool
		Error string
	}
	if json.Unmarshal(body, &answer) != nil {
		word := string(bytes.TrimSpace(body))
		answer.OK, answer.Error = word == "ok" || word == "", word
	}
	switch {
	case resp.StatusCode == http.StatusOK && answer.OK:
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	case answer.Error == "message_not_found" || answer.Error == "cant_update_message" || answer.Error == "edit_window_closed":
		return nil, errMessageGone
	case answer.Error == "not_in_channel" || answer.Error == "channel_not_found" || answer.Error == "is_archived":
		return nil, channelGone(answer.Error)
	case errorCode.MatchString(answer.Error):
		return nil, fmt.Errorf("the answer was %d %s", resp.StatusCode, answer.Error)
	}
	return nil, fmt.Errorf(`the answer was %d, without Slack's "ok"`, resp.StatusCode)
}
