package iceberg

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/icevet/icevet/internal/format/fact"
)

// ParseDefault reads a default's JSON as a value of the type. It is nil for null, and for a nested type.
func (t Type) ParseDefault(text string) (value any, ok bool) {
	raw := jsontext.Value(cmp.Or(text, "null"))
	var word string
	switch name := t.Name(); {
	case raw.Kind() == 'n':
		return nil, true
	case t == fact.List:
		return nil, raw.Kind() == '['
	case !t.Primitive():
		return nil, raw.Kind() == '{'
	case name == "boolean":
		return raw.Kind() == 't', raw.Kind() == 't' || raw.Kind() == 'f'
	case name == "int" || name == "long":
		n, err := strconv.ParseInt(text, 10, t.Width()*8)
		return n, err == nil
	case name == "float" || name == "double":
		n, err := strconv.ParseFloat(text, t.Width()*8)
		return n, err == nil && strings.ContainsAny(text, ".eE") // iceberg-java does not load a table that has 1 for 1.0
	case json.Unmarshal(raw, &word, lenient) != nil:
		return nil, false
	}
	return t.parseWord(word)
}

// parseWord reads the types that JSON has as strings.
func (t Type) parseWord(word string) (value any, ok bool) {
	length, scale := t.Parameters()
	switch t.Name() {
	case "string":
		return []byte(word), true
	case "uuid":
		id, err := uuid.Parse(word)
		return id[:], err == nil && len(word) == len(id.String())
	case "binary", "fixed":
		b, err := hex.DecodeString(word)
		return b, err == nil && (length == 0 || len(b) == length)
	case "decimal":
		n := fact.ParseDecimal(word, scale)
		return n, n != nil && writtenScale(word) == scale
	case "date":
		day, err := time.Parse(time.DateOnly, word)
		return floorDiv(day.Unix(), 86400), err == nil
	case "time":
		return Type("timestamp").parseWord("1970-01-01T" + word)
	}
	return t.parseTimestamp(strings.ToUpper(word))
}

// writtenScale returns the scale that a decimal's text has: its digits after the point, minus its exponent.
func writtenScale(text string) int {
	digits, exponent, _ := strings.Cut(strings.ToUpper(text), "E")
	_, fraction, _ := strings.Cut(digits, ".")
	shift, _ := strconv.Atoi(exponent)
	return len(fraction) - shift
}

// timeOfDay is how a timestamp must end. Go's layouts allow more, such as a zone other than UTC, which iceberg-java refuses.
var timeOfDay = regexp.MustCompile(`T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]00:00)?$`)

func (t Type) parseTimestamp(word string) (value any, ok bool) {
	if !timeOfDay.MatchString(word) {
		return nil, false
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if strings.HasPrefix(t.Name(), "timestamptz") {
			layout += "Z07:00"
		}
		if at, err := time.Parse(layout, word); err == nil && t.perDay() > microsPerDay {
			return at.UnixNano(), true
		} else if err == nil && t.perDay() > 0 {
			return at.UnixMicro(), true
		}
	}
	return nil, false
}

// SameDefault reports whether two forms of a field give one value to the files that lack it.
func (f Field) SameDefault(older Field) bool {
	if !f.HasDefault() || !older.HasDefault() {
		return f.HasDefault() == older.HasDefault()
	}
	is, _ := f.Type.ParseDefault(f.InitialDefault)
	was, _ := older.Type.ParseDefault(older.InitialDefault)
	if day, ok := was.(int64); ok && older.Type.Name() == "date" {
		was = day * f.Type.perDay()
	}
	if n, ok := is.(float64); ok && older.Type.Name() == "float" {
		is = float64(float32(n))
	}
	if !f.Type.Primitive() {
		return bytes.Equal(canonical(jsontext.Value(f.InitialDefault)), canonical(jsontext.Value(older.InitialDefault)))
	}
	return fact.Compare(is, was) == 0
}
