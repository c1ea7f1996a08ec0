package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Update is one step of a commit to a REST catalog. One that icevet has no use for has only its Action.
type Update struct {
	Action string `json:"-"`

	Ref
	RefName       string     `json:"ref-name"`
	Snapshot      *Snapshot  `json:"snapshot"`
	SnapshotIDs   []int64    `json:"snapshot-ids"`
	Schema        *Schema    `json:"schema"`
	SchemaID      int64      `json:"schema-id"`
	SchemaIDs     []int64    `json:"schema-ids"`
	Spec          *Spec      `json:"spec"`
	SpecID        int64      `json:"spec-id"`
	SpecIDs       []int64    `json:"spec-ids"`
	UUID          string     `json:"uuid"`
	FormatVersion int        `json:"format-version"`
	Location      string     `json:"location"`
	SortOrder     *SortOrder `json:"sort-order"`
	SortOrderID   int64      `json:"sort-order-id"`
	Updates       Properties `json:"updates"`
	Removals      []string   `json:"removals"`
}

// Some actions.
const (
	AddSnapshot      = "add-snapshot"
	SetRef           = "set-snapshot-ref"
	SetCurrentSchema = "set-current-schema"
	SetDefaultSpec   = "set-default-spec"
	SetProperties    = "set-properties"
	RemoveProperties = "remove-properties"
)

// Consequential are the actions that can change what a query returns, as a change of the name mapping can too.
var Consequential = []string{AddSnapshot, SetRef, SetCurrentSchema, SetDefaultSpec, "add-schema", "add-spec", "remove-schemas", "remove-partition-specs"}

// lastAdded stands for the id of the schema or spec that the same commit has added.
const lastAdded = -1

// UnmarshalJSON leaves alone the keys of an unknown action, which may have any type.
func (u *Update) UnmarshalJSON(text []byte) error {
	var named struct {
		Action string `json:"action"`
	}
	if err := json.Unmarshal(text, &named, lenient); err != nil || named.Action == "" {
		return errors.New("an update has no action")
	}
	u.Action = strings.ToLower(named.Action)
	if actions[u.Action] == nil {
		return nil
	}
	type fields Update
	return json.Unmarshal(text, (*fields)(u), lenient)
}

// MarshalJSON writes the actions of which a repair is made.
func (u Update) MarshalJSON() ([]byte, error) {
	var step struct {
		Action   string     `json:"action"`
		Snapshot *Snapshot  `json:"snapshot,omitempty"`
		Updates  Properties `json:"updates,omitempty"`
		RefName  string     `json:"ref-name,omitempty"`
		*Ref
	}
	step.Action, step.Snapshot, step.Updates, step.RefName = u.Action, u.Snapshot, u.Updates, u.RefName
	if u.Action == SetRef {
		step.Ref = &u.Ref
	}
	return json.Marshal(step, lenient)
}

// Unmarshal decodes the JSON of a REST catalog's request or answer as leniently as catalogs do.
func Unmarshal(text []byte, into any) error { return inWords(json.Unmarshal(text, into, lenient)) }

// draft is a table part of the way through a commit.
type draft struct {
	*Metadata
	addedSchema, addedSpec, addedOrder int64
}

// actions leaves out statistics and keys, on which no file's verdict depends.
var actions = map[string]func(*draft, *Update) error{
	AddSnapshot: (*draft).addSnapshot, SetRef: (*draft).setRef, "remove-snapshots": (*draft).removeSnapshots,
	"add-schema": (*draft).addSchema, "add-spec": (*draft).addSpec,
	"assign-uuid":            func(d *draft, u *Update) error { d.UUID = u.UUID; return nil },
	"upgrade-format-version": func(d *draft, u *Update) error { d.FormatVersion = u.FormatVersion; return nil },
	"set-location":           func(d *draft, u *Update) error { d.Location = u.Location; return nil },
	"remove-snapshot-ref":    func(d *draft, u *Update) error { d.MoveBranch(u.RefName, NoSnapshot); return nil },
	SetProperties:            func(d *draft, u *Update) error { maps.Copy(d.Properties, u.Updates); return nil },
	RemoveProperties:         (*draft).removeProperties,
	"add-sort-order":         (*draft).addSortOrder,
	"set-default-sort-order": func(d *draft, u *Update) error { d.SortOrderID = orLast(u.SortOrderID, d.addedOrder); return nil },
	SetCurrentSchema: func(d *draft, u *Update) error {
		d.SchemaID = orLast(u.SchemaID, d.addedSchema)
		return has(d.Schema(d.SchemaID), "schema", u.SchemaID)
	},
	SetDefaultSpec: func(d *draft, u *Update) error {
		d.SpecID = orLast(u.SpecID, d.addedSpec)
		return has(d.Spec(d.SpecID), "partition spec", u.SpecID)
	},
	"remove-schemas": func(d *draft, u *Update) error {
		d.Schemas = slices.DeleteFunc(d.Schemas, func(s Schema) bool { return slices.Contains(u.SchemaIDs, s.ID) })
		return nil
	},
	"remove-partition-specs": func(d *draft, u *Update) error {
		d.Specs = slices.DeleteFunc(d.Specs, func(s Spec) bool { return slices.Contains(u.SpecIDs, s.ID) })
		return nil
	},
}

func orLast(id, last int64) int64 {
	if id == lastAdded {
		return last
	}
	return id
}

func has[T any](found *T, what string, id int64) error {
	if found == nil {
		return fmt.Errorf("the table has no %s %d", what, id)
	}
	return nil
}

// Apply returns the table that a catalog would make of m, which may be the zero Metadata. Its new snapshots
// are in the order of their coming.
func (m *Metadata) Apply(updates []Update) (*Metadata, error) {
	d := m.newDraft()
	for _, u := range updates {
		apply := actions[u.Action]
		if apply == nil {
			continue
		}
		if err := apply(d, &u); err != nil {
			return nil, fmt.Errorf("%s: %w", u.Action, err)
		}
	}
	gone := func(id int64) bool { return d.Snapshot(id) == nil }
	d.Snapshots = slices.DeleteFunc(d.Snapshots, func(s Snapshot) bool { return gone(s.ID) })
	maps.DeleteFunc(d.Refs, func(_ string, r Ref) bool { return gone(r.SnapshotID) })
	if d.Spec(d.SpecID) == nil && m.FormatVersion == 0 {
		d.Specs = append(d.Specs, Spec{ID: d.SpecID, Fields: []SpecField{}})
	}
	if len(d.SortOrders) == 0 {
		d.SortOrders = []SortOrder{{ID: new(int64(0)), Fields: []SpecField{}}}
	}
	if id := d.CurrentSnapshotID; id != m.CurrentSnapshotID && id != NoSnapshot {
		d.SnapshotLog = append(slices.Clip(d.SnapshotLog), LogEntry{Timestamp: new(d.Updated), SnapshotID: &id})
	}
	d.index()
	return d.Metadata, nil
}

// newDraft copies all that an update changes, and fills in what a catalog works out by itself.
func (m *Metadata) newDraft() *draft {
	d := &draft{new(*m), lastAdded, lastAdded, lastAdded}
	d.Snapshots, d.Schemas = slices.Clone(m.Snapshots), slices.Clone(m.Schemas)
	d.Specs, d.SortOrders = slices.Clone(m.Specs), slices.Clone(m.SortOrders)
	d.Refs, d.byID, d.Properties, d.Present = map[string]Ref{}, map[int64]*Snapshot{}, Properties{}, map[string]bool{}
	maps.Copy(d.Refs, m.Refs)
	maps.Copy(d.byID, m.byID)
	maps.Copy(d.Properties, m.Properties)
	for key := range d.members() {
		d.Present[key] = key != "view-uuid"
	}
	d.Updated = max(time.Now().UnixMilli(), m.Updated+1)
	if m.UUID == "" {
		d.UUID = uuid.NewString()
	}
	if m.FormatVersion == 0 {
		d.FormatVersion, d.CurrentSnapshotID, d.LastPartitionID = 2, NoSnapshot, firstPartitionID-1
	}
	return d
}

// MoveBranch puts a branch of metadata that Apply returned at a snapshot. NoSnapshot removes the branch or tag of that name.
func (m *Metadata) MoveBranch(name string, id int64) {
	if name == Main {
		m.CurrentSnapshotID = id
	}
	delete(m.Refs, name)
	if id != NoSnapshot {
		m.Refs[name] = Ref{SnapshotID: id, Type: "branch"}
	}
}

// SetSchema makes one of the schemas of metadata that Apply returned the current one.
func (m *Metadata) SetSchema(id int64) {
	m.SchemaID = id
	m.index()
}

func (d *draft) addSnapshot(u *Update) error {
	if u.Snapshot == nil {
		return errors.New("it has no snapshot")
	}
	d.Snapshots, d.byID[u.Snapshot.ID] = append(d.Snapshots, *u.Snapshot), u.Snapshot
	d.LastSequence = max(d.LastSequence, u.Snapshot.Sequence)
	d.Updated = max(d.Updated, u.Snapshot.Timestamp)
	d.NextRowID = max(d.NextRowID, u.Snapshot.NextRowID())
	return nil
}

func (d *draft) setRef(u *Update) error {
	d.MoveBranch(u.RefName, u.SnapshotID)
	ref := u.Ref
	if u.RefName == Main || !strings.EqualFold(ref.Type, "tag") {
		ref.Type = "branch"
	}
	d.Refs[u.RefName] = ref
	return has(d.Snapshot(u.SnapshotID), "snapshot", u.SnapshotID)
}

// removeSnapshots leaves it to Apply to go through the list, as a commit may have an update for each snapshot.
func (d *draft) removeSnapshots(u *Update) error {
	for _, id := range u.SnapshotIDs {
		delete(d.byID, id)
		if d.Head(Main) == id {
			d.MoveBranch(Main, NoSnapshot)
		}
	}
	return nil
}

func (d *draft) removeProperties(u *Update) error {
	for _, key := range u.Removals {
		delete(d.Properties, key)
	}
	return nil
}

// addSortOrder gives ids as addSchema does.
func (d *draft) addSortOrder(u *Update) error {
	if u.SortOrder == nil {
		return errors.New("it has no sort order")
	}
	next := int64(1)
	for _, old := range d.SortOrders {
		if old.ID == nil {
			continue
		}
		if len(old.Fields)+len(u.SortOrder.Fields) == 0 || reflect.DeepEqual(old.Fields, u.SortOrder.Fields) {
			d.addedOrder = *old.ID
			return nil
		}
		next = max(next, *old.ID+1)
	}
	if len(u.SortOrder.Fields) == 0 {
		next = 0
	} else if u.SortOrder.ID != nil {
		next = max(next, *u.SortOrder.ID)
	}
	d.SortOrders = append(d.SortOrders, SortOrder{ID: &next, Fields: append([]SpecField{}, u.SortOrder.Fields...)})
	d.addedOrder = next
	return nil
}

// addSchema keeps the writer's id if that is free, since its files go by it. Otherwise it does as catalogs
// do: a schema that the table has keeps its id, and a new one gets the next.
func (d *draft) addSchema(u *Update) error {
	if u.Schema == nil {
		return errors.New("it has no schema")
	}
	s := *u.Schema
	fields, _ := s.Fields() // a rule reports a damaged schema
	for _, f := range fields {
		d.LastColumnID = max(d.LastColumnID, f.ID)
	}
	if s.ID < 0 || d.Schema(s.ID) != nil {
		s.ID = 0
		for _, old := range d.Schemas {
			if bytes.Equal(canonical(old.RawFields), canonical(s.RawFields)) {
				d.addedSchema = old.ID
				return nil
			}
			s.ID = max(s.ID, old.ID+1)
		}
	}
	d.Schemas, d.addedSchema = append(d.Schemas, s), s.ID
	return nil
}

func canonical(v jsontext.Value) jsontext.Value {
	v = v.Clone()
	_ = v.Canonicalize() // one that cannot be is compared as it is
	return v
}

// addSpec gives ids as addSchema does, and numbers the fields that have none.
func (d *draft) addSpec(u *Update) error {
	if u.Spec == nil {
		return errors.New("it has no spec")
	}
	s := Spec{ID: u.Spec.ID, Fields: slices.Clone(u.Spec.Fields)}
	for i, f := range s.Fields {
		if f.FieldID == Unknown {
			s.Fields[i].FieldID = d.partitionID(f)
		}
		d.LastPartitionID = max(d.LastPartitionID, int32(s.Fields[i].FieldID))
	}
	if s.ID < 0 || d.Spec(s.ID) != nil {
		s.ID = 0
		for _, old := range d.Specs {
			if reflect.DeepEqual(old.Fields, s.Fields) {
				d.addedSpec = old.ID
				return nil
			}
			s.ID = max(s.ID, old.ID+1)
		}
	}
	d.Specs, d.addedSpec = append(d.Specs, s), s.ID
	return nil
}

// partitionID returns the id that an older spec gives to the same field, or else the next.
func (d *draft) partitionID(f SpecField) int64 {
	for _, old := range d.Specs {
		if i := slices.IndexFunc(old.Fields, func(o SpecField) bool { return o.SourceID == f.SourceID && o.Transform == f.Transform }); i >= 0 {
			return old.Fields[i].FieldID
		}
	}
	return max(firstPartitionID, int64(d.LastPartitionID)+1)
}
