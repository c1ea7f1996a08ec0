package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
)

const aliasesHelp = "schemes that open the same files, such as s3=gs"

// flagText returns a flag's text, and where that comes from. A flag whose usage names a variable, as in
// "($ICEVET_SCAN)", falls back on it. The values of a repeated flag are joined by commas.
func flagText(flags *pflag.FlagSet, name string) (text, source string) {
	flag := flags.Lookup(name)
	_, variable, _ := strings.Cut(flag.Usage, "($")
	variable, _, _ = strings.Cut(variable, ")")
	if text := os.Getenv(variable); text != "" && !flag.Changed {
		return text, variable
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return strings.Join(list.GetSlice(), ","), "--" + name
	}
	return flag.Value.String(), "--" + name
}

// parseFlag leaves the value as it is if the command has no such flag.
func parseFlag[T any](flags *pflag.FlagSet, name string, value *T, parse func(string) (T, error)) (err error) {
	if flags.Lookup(name) == nil {
		return nil
	}
	text, source := flagText(flags, name)
	if *value, err = parse(text); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// parseOptions reads those of a command's flags that say what is checked.
func parseOptions(flags *pflag.FlagSet) (opts validate.Options, err error) {
	trim := func(text string) (string, error) { return strings.TrimSpace(text), nil }
	err = cmp.Or(
		parseFlag(flags, "depth", &opts.Depth, settings.ParseDepth),
		parseFlag(flags, "scheme-aliases", &opts.SchemeAliases, settings.ParseAliases),
		parseFlag(flags, "engines", &opts.Engines, readers.Parse),
		parseFlag(flags, "commits", &opts.Commits, settings.ParseCount),
		parseFlag(flags, "data-files", &opts.DataFiles, settings.ParseCount),
		parseFlag(flags, "scan", &opts.Scan, settings.ParseScan),
		parseFlag(flags, "ref", &opts.Ref, trim),
		parseFlag(flags, "since", &opts.Since, parseSnapshotID),
	)
	return opts, err
}

func parseSnapshotID(text string) (string, error) {
	id := strings.TrimSpace(text)
	if _, err := strconv.ParseInt(id, 10, 64); err != nil && id != "" {
		return "", fmt.Errorf("%q is not a snapshot's id", text)
	}
	return id, nil
}

// parseFilter reads --include and --exclude.
func parseFilter(flags *pflag.FlagSet) (settings.Filter, error) {
	include, _ := flagText(flags, "include")
	exclude, _ := flagText(flags, "exclude")
	return settings.ParseFilter(include, exclude)
}

// addTableFlags adds those that say how a table is reached.
func addTableFlags(flags *pflag.FlagSet) {
	flags.String("catalog", "", "an Iceberg REST catalog's `URL`, or its name in .iceberg-go.yaml ($ICEVET_CATALOG_URL)")
	flags.String("warehouse", "", "the catalog's warehouse ($ICEVET_CATALOG_WAREHOUSE)")
	flags.String("scheme-aliases", "", aliasesHelp+" ($ICEVET_SCHEME_ALIASES)")
}

// addScopeFlags adds those that say how much of a table is checked.
func addScopeFlags(flags *pflag.FlagSet) {
	flags.String("ref", iceberg.Main, "the branch or tag to check")
	flags.String("commits", "all", "how many commits to compare with their parents, or all")
	flags.String("since", "", "accept what this `SNAPSHOT` and those before it did to the rows")
	flags.String("data-files", "all", "how many data files to open, or all; 0 leaves them alone ($ICEVET_DATA_FILES)")
	flags.String("scan", "1GiB", "how many `bytes` of data files have their rows read, or all or 0 ($ICEVET_SCAN)")
}

func addEnginesFlag(flags *pflag.FlagSet) {
	flags.StringArray("engines", nil, "the `engines` that read the tables, such as trino=481,spark=3.5.8 ($ICEVET_ENGINES)")
}
