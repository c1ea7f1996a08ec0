//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/fixture"
)

const (
	object      = "gs://warehouse/sales/orders/data/00000-1-8d2b6e03-00001-deletes.parquet"
	dataFile    = "gs://warehouse/sales/orders/data/00000-0-4f1c9a7e-00001.parquet"
	concurrency = 16
)

// services starts the embedded ones with one object, and returns its event.
func services(b *testing.B, content []byte) (*embedded.PubSub, embedded.Message) {
	return embedded.NewPubSub(b), embedded.Notification(object, embedded.NewGCS(b, "state").Put(object, content), len(content))
}

func build(b *testing.B, pkg string) string {
	binary := filepath.Join(b.TempDir(), pkg)
	check(b, clitest.Build(binary, "./"+pkg))
	return binary
}

// instance is a function's process, with the settings that Terraform gives it.
type instance struct {
	url string
	pid int
}

func start(b *testing.B, binary string, settings ...string) instance {
	cmd, port := exec.Command(binary), clitest.FreePort(b)
	cmd.Env = append(os.Environ(), "PORT="+port, "FUNCTION_TARGET=Handle", "GOMEMLIMIT=819MiB",
		"ICEVET_RESULTS_TOPIC="+embedded.ResultsTopic, "ICEVET_STATE_BUCKET=state", "ICEVET_SLACK_WEBHOOK_URL=http://127.0.0.1:9")
	cmd.Env = append(cmd.Env, settings...)
	clitest.Start(b, cmd, port)
	return instance{"http://127.0.0.1:" + port, cmd.Process.Pid}
}

func (in instance) proc(b *testing.B, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", in.pid, file))
	check(b, err)
	return string(text)
}

func number(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	check(b, err)
	return n
}

func (in instance) cpuSeconds(b *testing.B) float64 {
	const userTicks, systemTicks, ticksPerSecond = 13, 14, 100
	fields := strings.Fields(in.proc(b, "stat"))
	return (number(b, fields[userTicks]) + number(b, fields[systemTicks])) / ticksPerSecond
}

func (in instance) peakMiB(b *testing.B) float64 {
	return number(b, regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(in.proc(b, "status"))[1]) / 1024
}

// push delivers the event n times, and returns the milliseconds until each was acknowledged, which follows the publish.
func (in instance) push(b *testing.B, event embedded.Message, n int) []float64 {
	latencies := make([]float64, n)
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := range n {
		group.Go(func() error {
			begin := time.Now()
			if status, err := embedded.Push(b.Context(), in.url, event, 1); status != http.StatusOK {
				return fmt.Errorf("the push got %d: %w", status, err)
			}
			latencies[i] = time.Since(begin).Seconds() * 1000
			return nil
		})
	}
	check(b, group.Wait())
	return latencies
}

func BenchmarkInstance(b *testing.B) {
	const warmUp, turn = 500, 2000
	type side struct {
		instance
		cpu, seconds float64
		latencies    []float64
	}
	pubsub, event := services(b, fixture.Healthy(dataFile).Bytes())
	sides := map[string]*side{
		"icevet": {instance: start(b, build(b, "deployed"))}, "baseline": {instance: start(b, build(b, "baseline"))},
	}
	for _, s := range sides {
		s.push(b, event, warmUp)
		s.cpu = s.cpuSeconds(b)
	}
	for b.Loop() {
		for _, s := range sides {
			begin := time.Now()
			s.latencies = append(s.latencies, s.push(b, event, turn)...)
			s.seconds += time.Since(begin).Seconds()
		}
	}
	if published := len(pubsub.Messages(embedded.ResultsTopic)); published != len(sides)*(warmUp+b.N*turn) {
		b.Fatalf("%d results", published)
	}
	b.ReportMetric(0, "ns/op")
	for name, s := range sides {
		events := float64(len(s.latencies))
		b.ReportMetric(events/s.seconds, name+"-events/s")
		b.ReportMetric(1e6*(s.cpuSeconds(b)-s.cpu)/events, name+"-cpu-µs/event")
		b.ReportMetric(percentile(s.latencies, 50), name+"-p50-ms")
		b.ReportMetric(percentile(s.latencies, 99), name+"-p99-ms")
		b.ReportMetric(s.peakMiB(b), name+"-peak-MiB")
	}
}

func BenchmarkStart(b *testing.B) {
	_, event := services(b, fixture.Healthy(dataFile).Bytes())
	binary := build(b, "deployed")
	var times, peaks []float64
	for b.Loop() {
		begin := time.Now()
		in := start(b, binary)
		in.push(b, event, 1)
		times, peaks = append(times, time.Since(begin).Seconds()*1000), append(peaks, in.peakMiB(b))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(times, 50), "first-answer-ms")
	b.ReportMetric(percentile(peaks, 50), "peak-MiB")
}

// BenchmarkLargeFilesTogether gives every request slot a file whose pages are close to the limit.
func BenchmarkLargeFilesTogether(b *testing.B) {
	const rows = 7_000_000
	positions := make([]int64, rows)
	for i := range positions {
		positions[i] = int64(i)
	}
	p := fixture.Deletes(slices.Repeat([]string{dataFile}, rows), positions)
	p.Props = []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(60 << 20)}
	pubsub, event := services(b, p.Bytes())
	in := start(b, build(b, "deployed"))
	for b.Loop() {
		in.push(b, event, concurrency)
	}
	for _, r := range pubsub.Results() {
		if r.Status != "pass" {
			b.Fatalf("%s", r.Message.Data)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(in.peakMiB(b), "peak-MiB")
}
