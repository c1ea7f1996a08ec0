package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	incidents "github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store/gcs"
)

func addStateFlag(flags *pflag.FlagSet) {
	flags.String("state-bucket", "", "the function's state bucket ($ICEVET_STATE_BUCKET)")
}

// openBook opens the bucket of --state-bucket.
func openBook(cmd *cobra.Command) (incidents.Book, error) {
	var bucket string
	if err := parseFlag(cmd.Flags(), "state-bucket", &bucket, settings.ParseBucket); err != nil {
		return incidents.Book{}, err
	}
	if bucket == "" {
		return incidents.Book{}, errors.New("give --state-bucket or ICEVET_STATE_BUCKET; `terraform output state_bucket` prints it")
	}
	cloud, err := gcs.New(cmd.Context())
	if err != nil {
		return incidents.Book{}, err
	}
	// A bucket that does not exist would otherwise pass for one without incidents.
	if _, err := cloud.First(cmd.Context(), bucket, ""); err != nil {
		return incidents.Book{}, state.Error{Err: err}
	}
	return incidents.Book{Bucket: state.Open(cloud, bucket)}, nil
}

// openIncidents also lists those that are open.
func openIncidents(cmd *cobra.Command) (book incidents.Book, open []incidents.Incident, err error) {
	if book, err = openBook(cmd); err == nil {
		open, err = book.List(cmd.Context())
	}
	return book, open, err
}
