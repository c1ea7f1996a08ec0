package iceberg

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/icevet/icevet/internal/format/fact"
)

const firstPartitionID = 1000

// Spec is one way in which a table is or was partitioned.
type Spec struct {
	ID     int64       `json:"spec-id"`
	Fields []SpecField `json:"fields"`
}

// SpecField is a field of a partition spec or a sort order.
type SpecField struct {
	Name      string    `json:"name"`
	Transform Transform `json:"transform"`
	SourceID  int64     `json:"source-id"`
	FieldID   int64     `json:"field-id"`
	SourceIDs []int64   `json:"source-ids,omitempty"` // of a transform of several columns
	Direction string    `json:"direction,omitempty"`
	NullOrder string    `json:"null-order,omitempty"`
}

// UnmarshalJSONFrom leaves an id that is absent Unknown.
func (s *Spec) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type members Spec
	s.ID = Unknown
	return json.UnmarshalDecode(d, (*members)(s))
}

// UnmarshalJSONFrom leaves an id that is absent Unknown.
func (f *SpecField) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type members SpecField
	f.FieldID = Unknown
	return json.UnmarshalDecode(d, (*members)(f))
}

// numberFields gives the fields their ids if none has one, as format v1 allows. iceberg-java does not load a spec
// in which only some have.
func (s *Spec) numberFields() {
	if slices.ContainsFunc(s.Fields, func(f SpecField) bool { return f.FieldID != Unknown }) {
		return
	}
	for i := range s.Fields {
		s.Fields[i].FieldID = firstPartitionID + int64(i)
	}
}

// Spec returns the partition spec with this id, or nil.
func (m *Metadata) Spec(id int64) *Spec {
	if i := slices.IndexFunc(m.Specs, func(s Spec) bool { return s.ID == id }); i >= 0 {
		return &m.Specs[i]
	}
	return nil
}

// Unpartitioned reports whether the spec puts all rows together.
func (s *Spec) Unpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f SpecField) bool { return f.Transform != "void" })
}

// Partition is an entry's partition. The entries of one manifest share it.
type Partition struct {
	Spec   *Spec  // one without fields if the table lacks it
	Types  []Type // of each field's values
	Values []any  // as Type.Value gives them

	text atomic.Pointer[string]
}

// Equal reports whether the two have the same spec and values.
func (p *Partition) Equal(q *Partition) bool {
	return p.Spec.ID == q.Spec.ID && slices.EqualFunc(p.Values, q.Values, func(a, b any) bool { return (a == nil) == (b == nil) && fact.Compare(a, b) == 0 })
}

// String is the same for partitions that are Equal, and differs for others.
func (p *Partition) String() string {
	if text := p.text.Load(); text != nil {
		return *text
	}
	var fields []string
	for i, value := range p.Values {
		fields = append(fields, p.Spec.Fields[i].Name+"="+p.Types[i].Spell(value))
	}
	text := fmt.Sprintf("{%s} of spec %d", strings.Join(fields, ", "), p.Spec.ID)
	p.text.Store(&text)
	return text
}

// Label names the partition as engines name its folder, such as region=eu/day=2026-03-01. It is empty if
// the spec is unpartitioned.
func (p *Partition) Label() string {
	var fields []string
	for i, value := range p.Values {
		if field := p.Spec.Fields[i]; field.Transform != "void" {
			fields = append(fields, field.Name+"="+field.Transform.spell(p.Types[i], value))
		}
	}
	return strings.Join(fields, "/")
}

// FieldSummary is what a manifest list says of one partition field's values in a manifest.
type FieldSummary struct {
	Null         bool
	NoNaN        bool // it says that there is none
	Lower, Upper []byte
}

func (s FieldSummary) equal(other FieldSummary) bool {
	same := func(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }
	return s.Null == other.Null && s.NoNaN == other.NoNaN && same(s.Lower, other.Lower) && same(s.Upper, other.Upper)
}

// Excludes reports whether readers take the summary to rule out a value.
func (s FieldSummary) Excludes(t Type, value any) bool {
	lower, _ := t.Bound(s.Lower)
	upper, _ := t.Bound(s.Upper)
	switch {
	case value == nil:
		return !s.Null
	case fact.IsNaN(value):
		return s.NoNaN
	case s.Lower == nil || s.Upper == nil: // this means that all are null or NaN
		return true
	}
	return !fact.IsNaN(lower) && fact.Compare(value, lower) < 0 || !fact.IsNaN(upper) && fact.Compare(value, upper) > 0
}

// MayHold reports whether the manifest can have a file of the partition, going by the manifest list.
func (m *ManifestFile) MayHold(p *Partition) bool {
	for i := range min(len(m.Summaries), len(p.Values)) {
		if m.Summaries[i].Excludes(p.Types[i], p.Values[i]) {
			return false
		}
	}
	return m.SpecID == p.Spec.ID
}
