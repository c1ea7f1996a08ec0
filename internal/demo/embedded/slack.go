package embedded

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// The secrets that Slack takes.
const (
	BotToken      = "xoxb-embedded-token"
	WebhookSecret = "embedded-webhook-secret"
)

// Slack takes posts by webhook and by chat.postMessage, and edits by chat.update. It refuses what breaks Slack's limits.
type Slack struct {
	faults
	WebhookURL string
	APIURL     string

	mu    sync.Mutex
	posts []Post
}

// Post is a message that Slack took.
type Post struct {
	Channel string
	Text    string
	Blocks  []Block

	TS, Thread string // its own id, and that of the message that it replies to
	Broadcast  bool   // a reply that the channel shows too
	Edits      int
}

// Block is a header, a section or a context.
type Block struct {
	Type     string
	Text     *Text
	Elements []Text
}

// Text is a text object, escaped as it was sent.
type Text struct {
	Type, Text string
	Verbatim   bool
}

// Texts returns the block's text objects.
func (b Block) Texts() []Text {
	if b.Text != nil {
		return []Text{*b.Text}
	}
	return b.Elements
}

// String returns the post as a person would read it.
func (p Post) String() string {
	var lines []string
	for _, b := range p.Blocks {
		for _, t := range b.Texts() {
			if t.Type == "mrkdwn" && !strings.HasPrefix(t.Text, "```") {
				t.Text = "\n" + strings.Trim(t.Text, "*")
			}
			lines = append(lines, html.UnescapeString(t.Text))
		}
	}
	return strings.Join(lines, "\n")
}

// Commands returns the lines of the post's code blocks.
func (p Post) Commands() (commands []string) {
	for _, b := range p.Blocks {
		if b.Text != nil && b.Text.Type == "mrkdwn" && strings.HasPrefix(b.Text.Text, "```") {
			commands = append(commands, strings.Split(html.UnescapeString(strings.Trim(b.Text.Text, "`\n")), "\n")...)
		}
	}
	return commands
}

func (p Post) valid() bool {
	const mostInAll = 11_000 // found by Slack's users; it is not documented
	total := 0
	limits := map[string]int{"header": 150, "section": 3000, "context": 3000}
	for _, b := range p.Blocks {
		texts := b.Texts()
		if len(texts) == 0 || len(texts) > 10 || slices.ContainsFunc(texts, func(t Text) bool {
			total += utf8.RuneCountInString(t.Text)
			return t.Text == "" || utf8.RuneCountInString(t.Text) > limits[b.Type]
		}) {
			return false
		}
	}
	return p.Text != "" && utf8.RuneCountInString(p.Text) <= 4000 && len(p.Blocks) <= 50 && total <= mostInAll
}

// NewSlack starts the service.
func NewSlack(owner Owner) *Slack {
	s := &Slack{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /services/"+WebhookSecret, s.webhook)
	mux.HandleFunc("POST /api/chat.postMessage", s.api)
	mux.HandleFunc("POST /api/chat.update", s.api)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.answered(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	owner.Cleanup(server.Close)
	s.WebhookURL, s.APIURL = server.URL+"/services/"+WebhookSecret, server.URL+"/api/"
	return s
}

// Posts returns all that Slack took, as it was last edited.
func (s *Slack) Posts() []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// take returns the post's id, or the reason to refuse it. A post that has an id is an edit.
func (s *Slack) take(p Post) (ts, refusal string) {
	if !p.valid() {
		return "", "invalid_blocks"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.TS == "" {
		p.TS = strconv.Itoa(len(s.posts)+1) + ".0"
		s.posts = append(s.posts, p)
		return p.TS, ""
	}
	i := slices.IndexFunc(s.posts, func(old Post) bool { return old.TS == p.TS && channelID(old.Channel) == p.Channel })
	if i < 0 {
		return "", "message_not_found"
	}
	s.posts[i].Text, s.posts[i].Blocks = p.Text, p.Blocks
	s.posts[i].Edits++
	return p.TS, ""
}

// channelID stands for Slack's own. An edit takes no channel's name.
func channelID(channel string) string { return strings.Replace(channel, "#", "C", 1) }

func (s *Slack) webhook(w http.ResponseWriter, r *http.Request) {
	var p Post
	_ = json.NewDecoder(r.Body).Decode(&p) // what is missing makes it invalid
	if _, refusal := s.take(p); refusal != "" {
		http.Error(w, refusal, http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, "ok")
}

func (s *Slack) api(w http.ResponseWriter, r *http.Request) {
	p := Post{
		Channel: r.FormValue("channel"), Text: r.FormValue("text"),
		TS: r.FormValue("ts"), Thread: r.FormValue("thread_ts"), Broadcast: r.FormValue("reply_broadcast") == "true",
	}
	ts, refusal := "", "invalid_blocks"
	if r.FormValue("token") != BotToken && r.Header.Get("Authorization") != "Bearer "+BotToken {
		refusal = "invalid_auth"
	} else if json.Unmarshal([]byte(r.FormValue("blocks")), &p.Blocks) == nil {
		ts, refusal = s.take(p)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"ok": refusal == "", "error": refusal, "channel": channelID(p.Channel), "ts": ts})
}
