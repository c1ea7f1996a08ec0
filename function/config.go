package function

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/notify"
	"github.com/icevet/icevet/validate/readers"
)

type config struct {
	incident.Config

	topic       string
	slack       *notify.Slack
	stateBucket string
	filter      settings.Filter
	events      string // the topic that a sweep fans out on
	catalog     *catalog.Config
	unknown     []string // variables that look like ours
}

// variables are read once each, so that what is left over is unknown.
type variables struct {
	unread map[string]string
	errs   []error
}

func read[T any](v *variables, name string, parse func(string) (T, error)) T {
	value, err := parse(strings.TrimSpace(v.unread[name]))
	delete(v.unread, name)
	if err != nil {
		v.errs = append(v.errs, fmt.Errorf("%s: %w", name, err))
	}
	return value
}

// parseConfig reports every wrong variable at once, by name.
func parseConfig(environ []string) (c config, err error) {
	v := &variables{unread: map[string]string{}}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "ICEVET_") {
			v.unread[name] = value
		}
	}
	c.topic = read(v, "ICEVET_RESULTS_TOPIC", func(s string) (string, error) {
		if s == "" {
			return "", errors.New("it is required, as projects/PROJECT/topics/TOPIC")
		}
		return settings.ParseTopic(s)
	})
	c.slack = readSlack(v)
	c.Window = read(v, "ICEVET_ALERT_WINDOW", settings.ParseWindow)
	c.stateBucket = read(v, "ICEVET_STATE_BUCKET", settings.ParseBucket)
	c.Policy.Threshold = read(v, "ICEVET_ALERT_ON", settings.ParseThreshold)
	c.Policy.Muted = read(v, "ICEVET_MUTE_RULES", settings.ParseRules)
	c.Buckets = read(v, "ICEVET_BUCKETS", settings.ParseBuckets)
	c.Options.Depth = read(v, "ICEVET_DEPTH", settings.ParseDepth)
	c.Options.SchemeAliases = read(v, "ICEVET_SCHEME_ALIASES", settings.ParseAliases)
	c.Options.DataFiles = read(v, "ICEVET_DATA_FILES", settings.ParseCount)
	c.Options.Scan = read(v, "ICEVET_SCAN", settings.ParseScan)
	c.Options.Engines = read(v, "ICEVET_ENGINES", readers.Parse)
	c.events = read(v, "ICEVET_EVENTS_TOPIC", settings.ParseOptionalTopic)
	c.catalog = readCatalog(v)
	c.Silences = read(v, "ICEVET_SILENCES", settings.ParseSilences)
	c.Routes = read(v, "ICEVET_ROUTES", func(s string) (settings.Routes, error) {
		routes, err := settings.ParseRoutes(s)
		if len(routes) > 0 && c.slack.WebhookURL != "" {
			err = errors.New("routes need a bot token, since a webhook posts only to its own channel")
		}
		return routes, err
	})
	include, exclude := read(v, "ICEVET_INCLUDE", globs), read(v, "ICEVET_EXCLUDE", globs)
	c.unknown = slices.Sorted(maps.Keys(v.unread))
	if len(v.errs) > 0 {
		return c, errors.Join(v.errs...)
	}
	c.filter, err = settings.ParseFilter(include, exclude)
	return c, err
}

// readCatalog returns nil if no catalog is named.
func readCatalog(v *variables) *catalog.Config {
	named := strings.TrimSpace(v.unread["ICEVET_CATALOG_URL"]) != ""
	c, err := catalog.Configure(func(name string) string {
		defer delete(v.unread, name)
		return v.unread[name]
	})
	if !named {
		return nil
	} else if err != nil {
		v.errs = append(v.errs, err)
	}
	return &c
}

func globs(list string) (string, error) {
	_, err := settings.ParseFilter(list, "")
	return list, err
}

// readSlack quotes no value in its errors, since a secret may be in the wrong variable.
func readSlack(v *variables) *notify.Slack {
	const webhook, token, channel = "ICEVET_SLACK_WEBHOOK_URL", "ICEVET_SLACK_BOT_TOKEN", "ICEVET_SLACK_CHANNEL"
	c := &notify.Slack{
		WebhookURL: read(v, webhook, address),
		BotToken:   read(v, token, word),
		Channel:    read(v, channel, word),
		APIURL:     read(v, "ICEVET_SLACK_API_URL", address),
	}
	switch {
	case c.WebhookURL != "" && c.BotToken != "":
		v.errs = append(v.errs, fmt.Errorf("set %s or %s, not both", webhook, token))
	case (c.BotToken == "") != (c.Channel == ""):
		v.errs = append(v.errs, fmt.Errorf("set %s and %s together; a webhook needs neither", token, channel))
	}
	return c
}

func address(s string) (string, error) {
	u, err := url.Parse(s)
	if s != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || strings.ContainsFunc(s, unicode.IsSpace)) {
		return s, errors.New("it must be one URL that starts with https://, without quotes")
	}
	return s, nil
}

func word(s string) (string, error) {
	if strings.ContainsFunc(s, unicode.IsSpace) || strings.ContainsAny(s, `/"'`) {
		return s, errors.New("it must be one word, without quotes, and not a URL")
	}
	return s, nil
}
