package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/icevet/icevet/internal/event"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/gcs"
	"github.com/icevet/icevet/validate"
)

// backfillBatch is how many events may be unconfirmed, which bounds the memory.
const backfillBatch = 1000

func backfillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill gs://BUCKET/PREFIX... --topic TOPIC",
		Short: "Send existing objects through the deployed function",
		Long: `Publish an event for each object whose name starts with the prefix, so that the deployed function
checks it. End the prefix with a slash to mean a folder.

It sends table metadata files, whose commits the function judges, and whatever could be a delete file by
its name. The results go to the audit trail and raise no alerts, since an old fault may be over. Running
it again is safe: a repeated result has the same id.

` + globHelp + `

A catalog may have removed old metadata files. "icevet table" judges their commits too.`,
		Example: `  icevet backfill gs://my-lake/warehouse/ --topic "$(terraform output -raw events_topic)"`,
		Args:    cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	name := flags.String("topic", "", "the events topic, as projects/P/topics/T")
	dryRun := flags.Bool("dry-run", false, "list the objects and publish nothing")
	flags.StringArray("include", nil, "send only objects whose name matches one of these `globs`")
	flags.StringArray("exclude", nil, "leave out objects whose name matches one of these `globs`")
	cmd.RunE = func(cmd *cobra.Command, prefixes []string) (err error) {
		ctx, b := cmd.Context(), backfill{out: cmd.OutOrStdout()}
		for i, prefix := range prefixes {
			prefixes[i] = store.Canonical(prefix)
			if !store.Parse(prefix).Cloud() {
				return fmt.Errorf("%q is not a location such as gs://bucket/folder/; `icevet check` takes local files", prefix)
			}
		}
		if b.filter, err = parseFilter(flags); err != nil {
			return err
		}
		if *name == "" && !*dryRun {
			return errors.New("--topic is required; Terraform's output events_topic has it")
		}
		if _, err := settings.ParseTopic(*name); err != nil && *name != "" {
			return fmt.Errorf("--topic: %w", err)
		}
		if b.store, err = gcs.New(ctx); err != nil {
			return err
		}
		defer b.store.Close()
		if !*dryRun {
			if b.topic, err = event.OpenTopic(ctx, *name); err != nil {
				return err
			}
			defer b.topic.Close()
		}
		return b.run(ctx, prefixes, cmd.ErrOrStderr())
	}
	return cmd
}

type backfill struct {
	store  *gcs.Store
	filter settings.Filter
	topic  *event.Topic // nil in a dry run
	out    io.Writer

	unconfirmed           []*pubsub.PublishResult
	listed, chosen, taken int
	leftOut               string // an example of the names that the filter left out
}

func (b *backfill) run(ctx context.Context, prefixes []string, stderr io.Writer) (err error) {
	terminal, _ := stderr.(*os.File)
	progress := progressbar.NewOptions(-1, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription("listing"),
		progressbar.OptionSetVisibility(b.topic != nil && term.IsTerminal(int(terminal.Fd()))), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	for _, prefix := range prefixes {
		if err = b.sendAll(ctx, prefix, progress); err != nil {
			break
		}
	}
	if unsent := b.confirm(ctx); err == nil {
		err = unsent
	}
	_ = progress.Finish()

	switch {
	case err != nil && b.taken > 0:
		return fmt.Errorf("%w\n%d events were published before that. It is safe to run the command again", err, b.taken)
	case err != nil:
		return err
	case b.chosen == 0 && b.leftOut != "":
		return allLeftOut(b.leftOut)
	case b.topic == nil:
		fmt.Fprintf(stderr, "Dry run: %d of %d objects would be sent.\n", b.chosen, b.listed)
	default:
		fmt.Fprintf(b.out, "Sent %d of %d objects to %s.\n", b.taken, b.listed, b.topic)
	}
	return nil
}

func (b *backfill) sendAll(ctx context.Context, prefix string, progress *progressbar.ProgressBar) error {
	before := b.listed
	for obj, err := range b.store.List(ctx, prefix) {
		if err != nil {
			return err
		}
		b.listed++
		_ = progress.Add(1)
		if !iceberg.MayHoldDeletes(obj.URI) && !iceberg.NamedAsMetadata(obj.URI) {
			continue
		}
		if names := namesIn(prefix, obj.URI); !b.filter.Match(names...) {
			b.leftOut = names[0]
		} else if err := b.send(ctx, obj); err != nil {
			return err
		}
	}
	if b.listed == before {
		return fmt.Errorf("there is no object under %s", prefix)
	}
	return nil
}

func (b *backfill) send(ctx context.Context, obj validate.Object) error {
	b.chosen++
	if b.topic == nil {
		_, err := fmt.Fprintln(b.out, plain.Line(obj.URI))
		return err
	}
	message, err := event.Backfill(obj)
	if err != nil {
		return err
	}
	b.unconfirmed = append(b.unconfirmed, b.topic.Publish(ctx, message))
	if len(b.unconfirmed) < backfillBatch {
		return nil
	}
	return b.confirm(ctx)
}

// confirm waits for Pub/Sub's word on every event so far.
func (b *backfill) confirm(ctx context.Context) (failed error) {
	for _, result := range b.unconfirmed {
		if _, err := result.Get(ctx); err == nil {
			b.taken++
		} else if failed == nil {
			failed = fmt.Errorf("publishing to %s: %w", b.topic, err)
		}
	}
	b.unconfirmed = b.unconfirmed[:0]
	return failed
}
