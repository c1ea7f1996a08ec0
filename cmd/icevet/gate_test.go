package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/gate"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/validate"
)

const ordersPath = "/v1/" + lake.Prefix + "/namespaces/sales/tables/orders"

// callGate makes a GET, or with a body a POST. The status is 0 if no answer came.
func callGate(url string, body []byte) (int, string) {
	r := must(http.NewRequest(map[bool]string{false: http.MethodPost, true: http.MethodGet}[body == nil], url, bytes.NewReader(body)))
	r.Header.Set("Authorization", "Bearer "+lake.Token)
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// lastCommit stores a table's files, and returns the request for its current snapshot.
func lastCommit(l *lake.Lake, table *fixture.Table) []byte {
	l.GCS.PutAll(table.Files)
	after := lake.Parse(table.Files[table.Metadata])
	return lake.Between(lake.Rewind(after), after).Bytes()
}

func TestGateFlagsAsPeopleWriteThem(t *testing.T) {
	parse := func(args ...string) gate.Config {
		cmd := gateCommand()
		check(cmd.ParseFlags(args))
		return must(gate.ParseConfig(flagsOrVariables(cmd.Flags())))
	}
	clean := parse("--upstream=http://lake:8181/catalog", "--buckets=a,b", "--scheme-aliases=s3=gs")
	t.Setenv("ICEVET_SCHEME_ALIASES", " S3 = gs ")
	t.Setenv("ICEVET_BUCKETS", "overridden")
	loose := parse("--upstream", " HTTP://lake:8181/catalog/v1/ ", "--buckets", "gs://A/,", "--buckets", " b", "--on-unchecked", " Refuse")
	if !reflect.DeepEqual(loose, clean) {
		t.Errorf("got %+v, want %+v", loose, clean)
	}
	t.Setenv("ICEVET_OBSERVE", "true")
	if !parse("--upstream=http://lake").Observe || parse("--upstream=http://lake", "--observe=false").Observe {
		t.Error("--observe should override its variable, and only if it is given")
	}
	for _, address := range []string{"0", " 127.0.0.1:0 ", "http://127.0.0.1:0/"} {
		l := must(listenAt(address))
		if !strings.HasPrefix(l.Addr().String(), "127.0.0.1:") {
			t.Errorf("%q listens on %s", address, l.Addr())
		}
		check(l.Close())
	}

	t.Setenv("ICEVET_BUCKETS", "")
	const upstream = "--upstream http://127.0.0.1:9 --buckets a "
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for call, text := range map[string]string{
		"": "--upstream: give", "--upstream lake:8181": "http://", "--upstream http://me:hunter2@127.0.0.1:9": "no password",
		"--upstream http://127.0.0.1:9": "--buckets: give",
		upstream + "--listen localhost": "--listen", upstream + "--listen " + taken.Addr().String(): "--listen",
		upstream + "--buckets gs://a/b": "no folder", upstream + "--on-unchecked deny": "allow nor refuse",
		upstream + "--silences {}": "--silences", upstream + "--results-topic t": "projects/", upstream + "--time-limit 0": "--time-limit",
	} {
		if out := icevet(t, strings.Fields("gate "+call)...).Want(2, text); strings.Contains(out.Stderr, "hunter2") {
			t.Error(out.Stderr)
		}
	}
}

func TestGateRefusesPublishesAndDrains(t *testing.T) {
	l, pubsub := lake.New(t), embedded.NewPubSub(t)
	s := faults.NewScene(fixture.NewTable(location), "")
	l.Register(s.Table, "sales", "orders")
	first := s.SnapshotID
	url, cmd := clitest.StartGate(t, l.URL, "--results-topic", embedded.ResultsTopic)

	s.Add(s.PositionFile("delete_pos_1.parquet", "", fixture.Doris(s.A.Path)))
	if status, text := callGate(url+ordersPath, lastCommit(l, s.Table)); status != http.StatusBadRequest || !strings.Contains(text, "BadRequestException") {
		t.Errorf("Doris's commit got %d: %s", status, text)
	}

	// The signal comes while the catalog has a commit, which it answers only once the gate has stopped listening.
	l.OnCommit(func(apply func() int) int {
		check(cmd.Process.Signal(syscall.SIGTERM))
		for status := http.StatusOK; status == http.StatusOK; time.Sleep(time.Millisecond) {
			status, _ = callGate(url+"/healthz", nil)
		}
		return apply()
	})
	if status, _ := callGate(url+"/healthz", nil); status != http.StatusOK {
		t.Errorf("the health is %d", status)
	}
	s.Commit(fixture.Change{MoveTo: first, Add: []fixture.Entry{s.File(s.Deletes())}})
	if status, text := callGate(url+ordersPath, lastCommit(l, s.Table)); status != http.StatusOK {
		t.Errorf("the sound commit got %d: %s", status, text)
	}
	for cmd.Process.Signal(syscall.Signal(0)) == nil {
		time.Sleep(time.Millisecond)
	}

	results := map[validate.Status]embedded.Published{}
	for _, r := range pubsub.Results() {
		results[r.Status] = r
	}
	refusal, pass := results[validate.Fail], results[validate.Pass]
	if !refusal.Refused || refusal.Message.Attributes["alert"] != "true" || pass.Trigger != "gate" || pass.Message.Attributes["alert"] != "" || pass.ID == refusal.ID {
		t.Errorf("published: %+v", results)
	}
}

func TestGateForwardsNothingThatItCouldNotCheck(t *testing.T) {
	l := lake.New(t)
	s := faults.NewScene(fixture.NewTable(location), "")
	l.Register(s.Table, "sales", "orders")
	url, _ := clitest.StartGate(t, l.URL)
	s.Add(s.PositionFile("delete_pos_1.parquet", "", fixture.Doris(s.A.Path)))
	commit := lastCommit(l, s.Table)
	l.GCS.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})

	status, text := callGate(url+ordersPath, commit)
	if status != http.StatusBadRequest || !strings.Contains(text, "--on-unchecked allow") || l.Requests(http.MethodPost) > 0 {
		t.Errorf("got %d, and the catalog got %d commits: %s", status, l.Requests(http.MethodPost), text)
	}
}

func TestRepairGoesThroughTheGate(t *testing.T) {
	l, all, repairs := lake.New(t), faults.All(), 0
	url, _ := clitest.StartGate(t, l.URL)
	for i, f := range all {
		if i%cases.Size(len(all), 1) != 0 || f.Rule == "metadata-damaged" { // which no catalog would hold
			continue
		}
		l.Register(f.Build("gs://warehouse/sales/"+f.Name()).Table, "sales", f.Name())
		out := icevet(t, "repair", "sales."+f.Name(), "--catalog", url, "--apply", "--fail-on", "warn")
		if repairs += strings.Count(out.Stdout, "New snapshot"); strings.Contains(out.Stdout+out.Stderr, "icevet refused") {
			t.Errorf("%s: %s%s", f.Name(), out.Stdout, out.Stderr)
		}
	}
	if _, text := callGate(url+"/metrics", nil); repairs == 0 || !strings.Contains(text, fmt.Sprintf("{outcome=\"passed\"} %d\n", repairs)) {
		t.Errorf("the gate should have passed %d repairs:\n%s", repairs, text)
	}
	t.Logf("%d repairs passed", repairs)
}

// The function's own main package, with Gate for its target and only variables for settings.
func TestGateAsACloudFunction(t *testing.T) {
	if testing.Short() {
		t.Skip("it links a second program")
	}
	binary := filepath.Join(t.TempDir(), "function")
	check(clitest.Build(binary, "-tags=disable_grpc_modules", "github.com/icevet/icevet/internal/test/bench/deployed"))
	t.Setenv("FUNCTION_TARGET", "Gate")
	clitest.Exec(t, binary).Want(1, "ICEVET_UPSTREAM: give", "ICEVET_BUCKETS: give")

	l, pubsub, port := lake.New(t), embedded.NewPubSub(t), clitest.FreePort(t)
	cmd := exec.Command(binary)
	cmd.Env = append(os.Environ(), "PORT="+port, "ICEVET_UPSTREAM="+l.URL, "ICEVET_BUCKETS=warehouse", "ICEVET_RESULTS_TOPIC="+embedded.ResultsTopic)
	clitest.Start(t, cmd, port)
	url := "http://127.0.0.1:" + port + ordersPath
	s := faults.NewScene(fixture.NewTable(location), "")
	l.Register(s.Table, "sales", "orders")

	s.Add(s.File(s.Deletes()))
	if status, text := callGate(url, lastCommit(l, s.Table)); status != http.StatusOK || len(pubsub.Results()) != 1 {
		t.Errorf("the sound commit got %d, with %d results published by then: %s", status, len(pubsub.Results()), text)
	}
	s.Add(s.PositionFile("delete_pos_1.parquet", "", fixture.Doris(s.A.Path)))
	if status, text := callGate(url, lastCommit(l, s.Table)); status != http.StatusBadRequest || len(pubsub.Results()) != 2 {
		t.Errorf("Doris's commit got %d, with %d results published by then: %s", status, len(pubsub.Results()), text)
	}
}
