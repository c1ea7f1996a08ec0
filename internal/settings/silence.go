package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// Tables is a glob on a table's name or on its location. In a location, * stays within a folder, and a glob
// that matches a folder covers the tables in it.
type Tables string

// ParseTables reads such a glob.
func ParseTables(glob string) (Tables, error) {
	glob = strings.TrimRight(store.Canonical(strings.TrimSpace(glob)), "/")
	if glob == "" || !doublestar.ValidatePattern(glob) {
		return "", fmt.Errorf(`"tables" is %q; give a glob on the table's name or location, such as sales.* or gs://lake/sales/*`, glob)
	}
	return Tables(glob), nil
}

// Match takes a table's name, which may be unknown, and its location.
func (t Tables) Match(name, location string) bool {
	return t == "*" || name != "" && doublestar.MatchUnvalidated(string(t), name) ||
		location != "" && (doublestar.MatchUnvalidated(string(t), location) || doublestar.MatchUnvalidated(string(t)+"/**", location))
}

// Silence accepts some faults of some tables for a time. It stops no check.
type Silence struct {
	Tables Tables
	Rules  []string // none means all
	Until  time.Time
	Reason string
}

// Silences is the value of ICEVET_SILENCES.
type Silences []Silence

// ParseSilences reads a JSON list. A silence that ends on a date includes that day, in UTC.
func ParseSilences(text string) (silences Silences, err error) {
	var given []struct {
		Tables, Until, Reason string
		Rules                 []string
	}
	if err := decodeList(text, &given); err != nil {
		return nil, fmt.Errorf(`%w; it takes JSON such as [{"tables": "sales.*", "rules": ["entry-scheme"], "until": "2027-01-31", "reason": "why"}]`, err)
	}
	for i, g := range given {
		s := Silence{Reason: strings.TrimSpace(g.Reason)}
		var tablesErr, rulesErr, untilErr, reasonErr error
		s.Tables, tablesErr = ParseTables(g.Tables)
		s.Rules, rulesErr = ParseRules(strings.Join(g.Rules, ","))
		if rulesErr == nil && len(s.Rules) == 0 && len(g.Rules) > 0 {
			rulesErr = errors.New(`"rules" has only empty names; leave it out to cover every rule`)
		}
		s.Until, untilErr = ParseUntil(g.Until)
		if s.Reason == "" {
			reasonErr = errors.New(`it has no "reason"`)
		}
		if err := errors.Join(tablesErr, rulesErr, untilErr, reasonErr); err != nil {
			return nil, fmt.Errorf("silence %d: %w", i+1, err)
		}
		silences = append(silences, s)
	}
	return silences, nil
}

// ParseUntil reads a time, or a date that includes its day in UTC.
func ParseUntil(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, strings.TrimSpace(text)); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	until, err := time.Parse(time.RFC3339, strings.TrimSpace(text))
	if err != nil {
		return until, fmt.Errorf(`"until" is %q; give a date such as 2027-01-31, or a time such as 2027-01-31T12:00:00Z`, text)
	}
	return until, nil
}

// decodeList reads a setting that is a JSON list of objects, and refuses a key that the objects do not have.
// Nothing is an empty list.
func decodeList(text string, into any) error {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if text == "" {
		return nil
	}
	d := json.NewDecoder(strings.NewReader(text))
	d.DisallowUnknownFields()
	err := d.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(wrong.Field), "the whole"), wrong.Value)
	} else if err == nil && d.InputOffset() < int64(len(text)) {
		return errors.New("text follows the list")
	}
	return err
}

// Covering returns the silence that holds for a rule in a result's table, or nil. The empty rule stands
// for what could not be checked, which only a silence of all rules covers.
func (all Silences) Covering(r validate.Result, rule string, now time.Time) *Silence {
	for i, s := range all {
		if now.Before(s.Until) && s.Tables.Match(r.TableName, r.Table) && (len(s.Rules) == 0 || slices.Contains(s.Rules, rule)) {
			return &all[i]
		}
	}
	return nil
}

// Unsilenced returns the findings of a result that no silence covers.
func (all Silences) Unsilenced(r validate.Result, now time.Time) []validate.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f validate.Finding) bool { return all.Covering(r, f.Rule, now) != nil })
}
