package gate

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
)

// Config is how a Gate is set up.
type Config struct {
	Upstream        *url.URL      // the catalog, before /v1
	UpstreamTimeout time.Duration // for the start of its answer

	Buckets   []string
	Options   validate.Options
	TimeLimit time.Duration // for loading and judging all tables of one request
	Silences  settings.Silences

	Observe         bool // refuse nothing
	RefuseUnchecked bool

	Topic string // where results are published, if anywhere
}

// Setting is one part of a Config, as a user gives it.
type Setting struct {
	Flag    string // without its dashes
	Default string
	Usage   string
	set     func(text string) error
}

// Variable is the environment variable that stands for the flag.
func (s Setting) Variable() string {
	return "ICEVET_" + strings.ToUpper(strings.ReplaceAll(s.Flag, "-", "_"))
}

// Settings are those of the command line and of the Cloud Function alike.
var Settings = new(Config).settings()

func (c *Config) settings() []Setting {
	return []Setting{
		{"upstream", "", "the catalog's `URL`, as the engines have it now", into(&c.Upstream, parseUpstream)},
		{"buckets", "", "the `buckets` that may be read, separated by commas", into(&c.Buckets, parseBuckets)},
		{"observe", "false", "judge and report, but refuse nothing", into(&c.Observe, parseSwitch)},
		{"on-unchecked", "refuse", "what to do with a commit that cannot be checked: refuse or allow",
			into(&c.RefuseUnchecked, parseRefuse)},
		{"time-limit", "20s", "leave a commit unchecked after this `duration`", into(&c.TimeLimit, parseDuration)},
		{"upstream-timeout", "2m", "answer 504 if the catalog has said nothing for this `duration`",
			into(&c.UpstreamTimeout, parseDuration)},
		{"results-topic", "", "where verdicts go, as projects/P/topics/T", into(&c.Topic, settings.ParseOptionalTopic)},
		{"silences", "", "faults to let through for a time, as `JSON`", into(&c.Silences, settings.ParseSilences)},
		{"data-files", "2000", "how many of a commit's data files are opened, or all; the rest are left to the function",
			into(&c.Options.DataFiles, settings.ParseCount)},
		{"scan", "64MiB", "how many `bytes` of a commit's data files have their rows read, or all or 0",
			into(&c.Options.Scan, settings.ParseScan)},
		{"engines", "", "the `engines` that read the tables, such as trino=481,spark=3.5.8",
			into(&c.Options.Engines, readers.Parse)},
		{"scheme-aliases", "", "`schemes` that open the same files, such as s3=gs",
			into(&c.Options.SchemeAliases, settings.ParseAliases)},
	}
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

// Source gives a setting's text, and the name by which an error should call it.
type Source func(Setting) (text, name string)

// FromEnvironment is the Source of a gate that has only variables. It takes a function such as os.Getenv.
func FromEnvironment(getenv func(string) string) Source {
	return func(s Setting) (string, string) { return getenv(s.Variable()), s.Variable() }
}

// ParseConfig reports every wrong setting at once.
func ParseConfig(source Source) (Config, error) {
	var c Config
	var all []error
	for _, s := range c.settings() {
		text, name := source(s)
		if err := s.set(cmp.Or(strings.TrimSpace(text), s.Default)); err != nil {
			all = append(all, fmt.Errorf("%s: %w", name, err))
		}
	}
	return c, errors.Join(all...)
}

// parseUpstream quotes no value, which may hold a password.
func parseUpstream(text string) (*url.URL, error) {
	u, err := url.Parse(store.Canonical(catalog.BaseURL(text)))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		return nil, errors.New("give the catalog's URL, starting with http:// or https://, such as http://lakekeeper:8181/catalog")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the URL takes no password and no query; each engine sends its own credentials and warehouse")
	}
	return u, nil
}

func parseBuckets(text string) ([]string, error) {
	buckets, err := settings.ParseBuckets(text)
	if err == nil && len(buckets) == 0 {
		return nil, errors.New("give the buckets that hold the tables, since the gate can check no commit without reading them")
	}
	return buckets, err
}

func parseSwitch(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return on, nil
}

func parseRefuse(text string) (bool, error) {
	policy := strings.ToLower(text)
	if policy != "allow" && policy != "refuse" {
		return false, fmt.Errorf("%q is neither allow nor refuse", text)
	}
	return policy == "refuse", nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a positive length of time, such as 20s or 2m", text)
	}
	return d, nil
}
