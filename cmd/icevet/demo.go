package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/demo"
	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store/gcs"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
)

const (
	demoBucket = "warehouse"
	// demoMaxBytes bounds the files, which the embedded bucket holds in memory.
	demoMaxBytes = 256 << 20
)

// demoStep is some objects for the demo's bucket, by their locations.
type demoStep struct {
	what  string
	files map[string][]byte
}

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [FILE...]",
		Short: "Watch the function at work, with no account and no network",
		Long: `Run the real function on embedded Cloud Storage, Pub/Sub and Slack, upload some files, and print
each result and alert. Without files of your own it plays one incident: Doris 4.1.1 breaks a table, and
a repair ends that.

The function's ICEVET_ variables apply. With ICEVET_SLACK_WEBHOOK_URL, or ICEVET_SLACK_BOT_TOKEN and
ICEVET_SLACK_CHANNEL, alerts go to that Slack. The exit status does not depend on the verdicts.`,
		RunE: func(cmd *cobra.Command, files []string) error {
			steps, err := demoSteps(files)
			if err != nil {
				return err
			}
			cloud, err := startDemoCloud(cmd.Context())
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintln(out, "The function is running on this machine, with embedded Cloud Storage and Pub/Sub.")
			fmt.Fprintf(out, "It is set to ICEVET_ENGINES=%s.\n", plain.Line(cmp.Or(os.Getenv("ICEVET_ENGINES"), demo.Engines)))
			for i, step := range steps {
				if err := cloud.show(cmd.Context(), out, i+1, step); err != nil {
					return err
				}
			}
			fmt.Fprintf(out, "\nUploaded: %d. Results published: %d. Alerts posted: %d.\n",
				cloud.uploads, len(cloud.pubsub.Results()), cloud.log.posts.Load())
			return nil
		},
	}
}

// demoSample returns the steps of the embedded table.
func demoSample() (steps []demoStep, err error) {
	for i, what := range demo.Steps {
		folder, step := fmt.Sprint("samples/", i+1), demoStep{what, map[string][]byte{}}
		names, _ := fs.Glob(demo.Samples, folder+"/*/*") // the pattern is valid
		for _, name := range names {
			if step.files[demo.Table+strings.TrimPrefix(name, folder)], err = demo.Samples.ReadFile(name); err != nil {
				return nil, err
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func demoSteps(files []string) (steps []demoStep, _ error) {
	if len(files) == 0 {
		return demoSample()
	}
	var total int64
	for i, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		total += info.Size()
		if !info.Mode().IsRegular() || total > demoMaxBytes {
			return nil, fmt.Errorf("%s: the demo takes files of up to %d MiB in all; `icevet check` takes folders and any size", file, demoMaxBytes>>20)
		}
		// The number keeps files of one name apart, all in one table.
		name := path.Join("demo/data", strconv.Itoa(i+1), filepath.Base(file))
		if !gcs.ValidName(name) {
			return nil, fmt.Errorf("%q: Cloud Storage allows no line break and no invalid UTF-8 in a name", file)
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		steps = append(steps, demoStep{file, map[string][]byte{"gs://" + demoBucket + "/" + name: content}})
	}
	return steps, nil
}

// show takes the nth step and prints all that follows from it.
func (c *demoCloud) show(ctx context.Context, out io.Writer, n int, step demoStep) (err error) {
	results, posts, posted := len(c.pubsub.Results()), len(c.slack.Posts()), c.log.posts.Load()
	fmt.Fprintf(out, "\n%d. %s\n", n, plain.Line(step.what))
	var deadLetters []embedded.Message
	for _, uri := range slices.Sorted(maps.Keys(step.files)) { // which puts the metadata file last, as a writer does
		if iceberg.NamedAsMetadata(uri) || iceberg.MayHoldDeletes(uri) || len(step.files) == 1 {
			fmt.Fprintf(out, "   uploaded to %s\n", plain.Line(uri))
		}
		c.gcs.Put(uri, step.files[uri])
		c.uploads++
		if deadLetters, err = c.pubsub.Settle(ctx, c.uploads); err != nil {
			return err
		}
	}

	published := c.pubsub.Results()[results:]
	for _, r := range published {
		if r.Trigger == "sweep" { // it records the end of the incident, which Slack shows below
			continue
		}
		var attributes []string
		for _, key := range slices.Sorted(maps.Keys(r.Message.Attributes)) {
			attributes = append(attributes, key+"="+r.Message.Attributes[key])
		}
		var text strings.Builder
		printResult(&text, r.Result, silencer{}, false)
		quote(out, "Pub/Sub: "+strings.Join(attributes, " "), text.String())
		if r.Kind == validate.KindCommit && r.Status == validate.Fail && len(r.Readers) > 0 {
			text.Reset()
			row := audit.Row{Name: path.Join(path.Base(path.Dir(r.Table)), path.Base(r.Table)), Readers: r.Readers}
			if err := printMatrix(&text, audit.Matrix{Engines: readers.EnginesOf(r.Readers), Rows: []audit.Row{row}}); err != nil {
				return err
			}
			quote(out, "Its readers, as icevet readers shows them:", text.String())
		}
	}
	switch {
	case len(deadLetters) > 0:
		return fmt.Errorf("the function failed %d times: %v", demoAttempts, cmp.Or(c.log.lastError.Load(), "it logged no error"))
	case len(published) == 0:
		fmt.Fprintln(out, "   skip: not a delete file, or left out by the settings. Nothing is published.")
	case len(c.slack.Posts()) > posts:
		for _, post := range c.slack.Posts()[posts:] {
			quote(out, "Slack:", post.String())
		}
	case c.log.posts.Load() > posted:
		fmt.Fprintln(out, "\n   Slack: the alert has been posted to your channel.")
	default:
		fmt.Fprintln(out, "\n   Slack: nothing new.")
	}
	return nil
}

func quote(out io.Writer, title, text string) {
	fmt.Fprintf(out, "\n   %s\n", title)
	for line := range strings.Lines(text) {
		fmt.Fprintln(out, strings.TrimRight("   │ "+line, " \n"))
	}
}
