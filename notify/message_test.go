package notify

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

func failed(rules ...string) validate.Result {
	r := validate.Result{
		URI: "gs://lake/t/data/a.parquet", Table: "gs://lake/t", Status: validate.Fail,
		Kind: validate.KindPositionDelete, Format: inspect.Parquet,
	}
	for _, rule := range rules {
		r.Findings = append(r.Findings, validate.Finding{Rule: rule, Severity: validate.Fail, Message: "it breaks " + rule})
	}
	return r
}

// show returns what Slack takes for r.
func show(t *testing.T, slack *embedded.Slack, r validate.Result) embedded.Post {
	t.Helper()
	s := &Slack{WebhookURL: slack.WebhookURL}
	if _, err := s.Say(t.Context(), incident.Message{Occasion: incident.Notice, Result: r, Now: time.Now(), Window: time.Hour}); err != nil {
		t.Fatal(err)
	}
	posts := slack.Posts()
	return posts[len(posts)-1]
}

func TestKey(t *testing.T) {
	base := failed("a", "b")
	// printf 'file\ngs://lake/t\nfail\na,b' | sha256sum | cut -c-32
	if got, want := incident.Key(base), "079dde91ab3f0666d01f88f217e36930"; got != want {
		t.Errorf("the key is %s, and stored state has %s", got, want)
	}
	for name, c := range map[string]struct {
		change func(*validate.Result)
		same   bool
	}{
		"another file":       {func(r *validate.Result) { r.URI = "gs://lake/t/data/b.orc" }, true},
		"findings reordered": {func(r *validate.Result) { r.Findings = failed("b", "a", "b").Findings }, true},
		"a warning besides": {func(r *validate.Result) {
			r.Findings = append(r.Findings, validate.Finding{Rule: "c", Severity: validate.Warn})
		}, true},
		"another table": {func(r *validate.Result) { r.Table += "2" }, false},
		"fewer rules":   {func(r *validate.Result) { r.Findings = r.Findings[:1] }, false},
		"its commit":    {func(r *validate.Result) { r.Kind = validate.KindCommit }, false},
	} {
		r := failed("a", "b")
		if c.change(&r); (incident.Key(r) == incident.Key(base)) != c.same {
			t.Errorf("%s: grouped together is %v", name, !c.same)
		}
	}
}

func TestMutingOneRuleLeavesTheOthers(t *testing.T) {
	p := incident.Policy{Threshold: validate.Fail, Muted: []string{"a"}}
	warned := failed("a")
	warned.Findings = append(warned.Findings, validate.Finding{Rule: "c", Severity: validate.Warn})
	denied := failed("a")
	denied.Reason, denied.Gaps = "manifest m: 403", []validate.Gap{{Cause: "denied", Blocking: true}}
	named := failed("a")
	named.Reason, named.Gaps = "manifest access denied: .avro", []validate.Gap{{Cause: "gone", Blocking: true}}
	if p.Wants(named) || p.Wants(failed("a")) || p.Wants(warned) || !p.Wants(failed("a", "b")) || !p.Wants(denied) {
		t.Error("a muted rule changed more or less than its own alert")
	}
	if p.Threshold = validate.Warn; !p.Wants(warned) {
		t.Error("a muted failure hid a warning")
	}
}

func TestEveryRuleIsShownWhole(t *testing.T) {
	slack := embedded.NewSlack(t)
	for _, rule := range rules.All() {
		r := failed(rule.ID)
		r.Findings[0].Fix = rule.Fix
		want := []string{"it breaks " + rule.ID}
		if !rule.Fix.ByRepair() {
			want = append(want, rule.Remedy)
		}
		for _, reading := range readers.Newest().Read(rule.ID) {
			if reading.Outcome.Harms() {
				want = append(want, reading.Engine.String()+": "+reading.Outcome.Words())
			}
		}
		post := show(t, slack, r)
		text := post.String()
		if len(post.Commands()) != 1 || strings.Contains(text, "CATALOG_URL") {
			t.Errorf("want one command that runs as it is:\n%s", text)
		}
		for _, part := range want {
			if !strings.Contains(text, part) {
				t.Errorf("%q is missing from:\n%s", part, text)
			}
		}
	}
}

func TestTextFromFilesStaysText(t *testing.T) {
	const markup = "<!channel> <https://x.example|a&b> *b* `c` :tada: @here\n\x1b[31m\u202e\xff"
	entities := regexp.MustCompile(`&(amp|lt|gt);`)
	slack := embedded.NewSlack(t)
	for _, text := range []string{markup, strings.Repeat(markup, 100), strings.Repeat("&", 2500), strings.Repeat("注", 900)} {
		r := validate.Result{
			URI: "gs://lake/" + text, Table: "gs://lake/" + text, Writer: "Doris " + text, Reason: text, SnapshotID: text,
			Kind: validate.KindCommit, Status: validate.Fail, FindingsOmitted: 7,
		}
		for _, rule := range append([]rules.Rule{{ID: text}}, rules.All()...) {
			for range 5 {
				r.Findings = append(r.Findings, validate.Finding{Rule: rule.ID, Severity: validate.Fail, Message: text, File: text})
			}
		}
		post := show(t, slack, r) // which is refused if it breaks a limit
		texts := []embedded.Text{{Text: post.Text}}
		for _, block := range post.Blocks {
			texts = append(texts, block.Texts()...)
		}
		for _, shown := range texts {
			if strings.ContainsAny(entities.ReplaceAllString(shown.Text, ""), "<>&\x1b\u202e") ||
				shown.Type == "mrkdwn" && (!shown.Verbatim || strings.Contains(shown.Text, "@here") && (!strings.HasPrefix(shown.Text, "```") || strings.Count(shown.Text, "`") != 6)) {
				t.Errorf("Slack would interpret this %s: %.300q", shown.Type, shown.Text)
			}
		}
		if text == markup && !strings.Contains(post.String(), "<!channel> <https://x.example|a&b> *b* `c` :tada: @here\\n") {
			t.Errorf("the name is not shown as it is:\n%s", post)
		}
	}
}

func TestATableIsNamedByTheTellingPartOfItsPath(t *testing.T) {
	const id = "0f5c1a52-6f0e-4b7a-9d3c-1c1e7e7a0001"
	for location, want := range map[string]string{
		"gs://lake/wh/sales/orders": "sales/orders", "gs://lake/sales/orders-0f5c1a526f0e4b7a9d3c1c1e7e7a0001": "sales/orders",
		"gs://lake/sales/orders/" + id: "sales/orders/…1c1e7e7a0001", "gs://lake/" + id + "/" + id: "lake/…1c1e7e7a0001", "gs://lake": "lake",
	} {
		if got := nameOf("", location); got != want {
			t.Errorf("%s is named %q", location, got)
		}
	}
}
