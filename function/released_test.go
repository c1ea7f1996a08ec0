package function

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

var released = flag.String("released", "", "a release's binary, whose state replaces the fixture")

// releasedState is the state bucket as the binary of commit 6715940 left it, with twelve open incidents.
type releasedState struct {
	At      time.Time
	Posts   int
	Objects []releasedObject
}

type releasedObject struct {
	Name, Content string
	Labels        map[string]string
}

const releasedFile = "testdata/state-6715940.json"

func releasedScenes() (scenes []*faults.Scene) {
	for i := range 12 {
		scenes = append(scenes, faults.Named([]string{"field-id-missing", "data-file-dropped"}[i%2]).Build(fmt.Sprint("gs://warehouse/db/t", i)))
	}
	return scenes
}

func recordReleased(t *testing.T) {
	w, port := newWorld(t), clitest.FreePort(t)
	cmd := exec.Command(*released, "serve", "--port", port)
	cmd.Env = append(os.Environ(), w.environ(w.bot()...)...)
	clitest.Start(t, cmd, port)
	address := "http://127.0.0.1:" + port
	for _, s := range releasedScenes() {
		w.push(address, w.verdict(address, w.land(s.Table)).Message, http.StatusOK)
	}
	state := releasedState{At: time.Now().UTC(), Posts: len(w.slack.Posts())}
	for uri := range w.gcs.Files("state") {
		o, _ := w.gcs.GetObject("state", strings.TrimPrefix(uri, "gs://state/"))
		state.Objects = append(state.Objects, releasedObject{o.Name, string(o.Content), o.Metadata})
	}
	slices.SortFunc(state.Objects, func(a, b releasedObject) int { return strings.Compare(a.Name, b.Name) })
	text, _ := json.MarshalIndent(state, "", " ")
	if err := os.WriteFile(releasedFile, text, 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestTheIncidentsOfTheLastReleaseCarryOn(t *testing.T) {
	if *released != "" {
		recordReleased(t)
	}
	var state releasedState
	if text, err := os.ReadFile(releasedFile); err != nil || json.Unmarshal(text, &state) != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	w.elapsed.Store(int64(time.Until(state.At)))
	for _, o := range state.Objects {
		w.gcs.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "state", Name: o.Name, Metadata: o.Labels}, Content: []byte(o.Content)})
	}
	for range state.Posts {
		answer, err := http.PostForm(w.slack.APIURL+"chat.postMessage", url.Values{"token": {embedded.BotToken}, "channel": {"#alerts"}, "text": {"earlier"}, "blocks": {"[]"}})
		if err != nil || answer.Body.Close() != nil {
			t.Fatal(err)
		}
	}
	a, scenes := w.watch(w.bot()...), releasedScenes()
	a.read = state.Posts
	for _, s := range scenes {
		a.send(a.land(s.Table)) // its event comes again
		a.send(a.land(appendTo(s.Table)))
	}
	a.tickAfter(time.Minute)
	a.news()
	a.wantOpen(12)
	for i, s := range scenes {
		s.Commit(fixture.Change{MoveTo: s.SnapshotID - 2})
		if a.send(a.land(s.Table)); i < 10 {
			if end := a.news("Resolved")[0]; end.Thread != fmt.Sprint(i+1, ".0") {
				t.Errorf("the end of table %d is in thread %q", i, end.Thread)
			}
		}
	}
	a.tickAfter(time.Minute)
	a.wantOpen(0)
	a.news("Resolved: none of the tables")
}
