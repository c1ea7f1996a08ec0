package embedded

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Slack takes posts by webhook.
type Slack struct {
	WebhookURL string

	mu    sync.Mutex
	posts []Post
}

// Post is a message that Slack took.
type Post struct{ Blocks []Block }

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

// NewSlack starts the service.
func NewSlack() *Slack {
	s := &Slack{}
	s.WebhookURL = httptest.NewServer(http.HandlerFunc(s.webhook)).URL + "/services/embedded"
	return s
}

// Posts returns all that Slack took.
func (s *Slack) Posts() []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

func (s *Slack) webhook(w http.ResponseWriter, r *http.Request) {
	var p Post
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		http.Error(w, "invalid_blocks", http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.posts = append(s.posts, p)
	_, _ = io.WriteString(w, "ok")
}
