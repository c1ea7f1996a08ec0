// Package settings parses the values that the function's variables and the command line's flags share.
// Surrounding space never matters, nor does letter case where only one case is valid. An error names
// the value; the caller adds the variable or flag.
package settings

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

var (
	schemePattern = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)
	bucketPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]{0,220}[a-z0-9])?$`)
	topicPattern  = regexp.MustCompile(`^projects/[^/\s]+/topics/[^/\s]+$`)
)

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// words splits a list at commas and spaces.
func words(list string) []string {
	return strings.FieldsFunc(fold(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// ParseDepth reads footer, rows or table. Nothing means the deepest.
func ParseDepth(s string) (validate.Depth, error) {
	switch depth := validate.Depth(fold(s)); depth {
	case "":
		return validate.DepthTable, nil
	case validate.DepthFooter, validate.DepthRows, validate.DepthTable:
		return depth, nil
	}
	return "", fmt.Errorf("%q is not a depth: use footer, rows or table", s)
}

// ParseThreshold reads fail or warn. Nothing means fail.
func ParseThreshold(s string) (validate.Status, error) {
	switch status := validate.Status(fold(s)); status {
	case "":
		return validate.Fail, nil
	case validate.Fail, validate.Warn:
		return status, nil
	}
	return "", fmt.Errorf("%q is not a threshold: use fail or warn", s)
}

// ParseAliases reads a list such as "s3=gs, s3a=gs".
func ParseAliases(list string) (map[string]string, error) {
	scheme := func(s string) string { return strings.TrimSuffix(fold(s), "://") }
	aliases := map[string]string{}
	for _, pair := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		pair = strings.TrimSpace(pair)
		if pair == "" {
			continue
		}
		from, to, _ := strings.Cut(pair, "=")
		from, to = scheme(from), scheme(to)
		if !schemePattern.MatchString(from) || !schemePattern.MatchString(to) || from == to {
			return nil, fmt.Errorf("%q is not a scheme alias such as s3=gs", pair)
		}
		if earlier, ok := aliases[from]; ok && earlier != to {
			return nil, fmt.Errorf("the scheme %s is given two aliases, %s and %s", from, earlier, to)
		}
		aliases[from] = to
	}
	return aliases, nil
}

// ParseBucket reads a bucket's name, with or without gs://. Nothing gives "".
func ParseBucket(s string) (string, error) {
	name := strings.TrimRight(strings.TrimPrefix(fold(s), "gs://"), "/")
	if fold(s) != "" && !bucketPattern.MatchString(name) {
		return "", fmt.Errorf("%q is not a bucket, such as my-lake or gs://my-lake, with no folder", s)
	}
	return name, nil
}

// ParseBuckets reads a list of buckets.
func ParseBuckets(list string) ([]string, error) {
	var names []string
	for _, word := range words(list) {
		name, err := ParseBucket(word)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

// ParseRules reads a list of rule ids.
func ParseRules(list string) ([]string, error) {
	ids := words(list)
	for _, id := range ids {
		if _, ok := rules.Lookup(id); !ok {
			return nil, fmt.Errorf("there is no rule %q; `icevet explain` lists them", id)
		}
	}
	return ids, nil
}

// ParseTopic reads a Pub/Sub topic's full name.
func ParseTopic(s string) (string, error) {
	name := strings.TrimPrefix(strings.TrimSpace(s), "//pubsub.googleapis.com/")
	if !topicPattern.MatchString(name) {
		return "", fmt.Errorf("%q is not a topic's full name, projects/PROJECT/topics/TOPIC", s)
	}
	return name, nil
}

// ParseOptionalTopic is ParseTopic for a setting that may be left out. Nothing gives "".
func ParseOptionalTopic(s string) (string, error) {
	if fold(s) == "" {
		return "", nil
	}
	return ParseTopic(s)
}

// ParseWindow reads how long repeated alerts stay quiet. Nothing means an hour.
func ParseWindow(s string) (time.Duration, error) {
	if fold(s) == "" {
		return time.Hour, nil
	}
	window, err := time.ParseDuration(strings.ReplaceAll(fold(s), " ", ""))
	if err != nil || window <= 0 {
		return 0, fmt.Errorf("%q is not a positive length of time in h, m and s, such as 30m or 24h", s)
	}
	return window, nil
}

// ParseCount reads a whole number or "all". Nothing means all.
func ParseCount(s string) (validate.Count, error) {
	switch n, err := strconv.ParseUint(strings.ReplaceAll(fold(s), "_", ""), 10, 31); {
	case fold(s) == "" || fold(s) == "all":
		return validate.All, nil
	case err != nil:
		return 0, fmt.Errorf("%q is not a count: use a whole number such as 100, or all", s)
	case n == 0:
		return validate.None, nil
	default:
		return validate.Count(n), nil
	}
}

// ParseScan reads a size such as 64MiB, or "all". Nothing means the default.
func ParseScan(s string) (validate.Bytes, error) {
	n, err := humanize.ParseBytes(fold(s))
	switch {
	case fold(s) == "":
		return 0, nil
	case fold(s) == "all":
		return validate.AllBytes, nil
	case err != nil || strings.Contains(s, ","): // some write 1,5 for one and a half
		return 0, fmt.Errorf("%q is not a size: use one such as 64MiB or 1.5GiB, or all, or 0", s)
	case n == 0:
		return validate.NoBytes, nil
	}
	return validate.Bytes(min(n, uint64(validate.AllBytes))), nil
}
