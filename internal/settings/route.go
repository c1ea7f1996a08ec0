package settings

import (
	"fmt"
	"regexp"
	"strings"
)

// Route sends the alerts of some tables to a channel of their own.
type Route struct {
	Tables  Tables
	Channel string
}

// Routes is the value of ICEVET_ROUTES.
type Routes []Route

var channelPattern = regexp.MustCompile(`^[^\s/"',]+$`)

// ParseRoutes reads a JSON list.
func ParseRoutes(text string) (routes Routes, err error) {
	var given []struct{ Tables, Channel string }
	if err := decodeList(text, &given); err != nil {
		return nil, fmt.Errorf(`%w; it takes JSON such as [{"tables": "sales.*", "channel": "C123"}]`, err)
	}
	for i, g := range given {
		r := Route{Channel: strings.TrimSpace(g.Channel)}
		if r.Tables, err = ParseTables(g.Tables); err != nil {
			return nil, fmt.Errorf("route %d: %w", i+1, err)
		}
		if !channelPattern.MatchString(r.Channel) { // not quoted, since it may be a webhook's URL
			return nil, fmt.Errorf(`route %d: "channel" must be one channel's ID or name, such as C123 or #sales, and not a URL`, i+1)
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// Channel returns that of the first route that matches a table, or "".
func (all Routes) Channel(name, location string) string {
	for _, r := range all {
		if r.Tables.Match(name, location) {
			return r.Channel
		}
	}
	return ""
}
