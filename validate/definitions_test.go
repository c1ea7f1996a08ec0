package validate_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

func TestDefinitionsThatEnginesCannotLoad(t *testing.T) {
	const id = `{"id":1,"name":"id","required":false,"type":"long"}`
	schema := func(members, fields string) string {
		return `[{"schema-id":0,` + members + `"fields":[` + id + `,{"id":2,"name":"region","required":false,"type":"string"}` + fields + `]}]`
	}
	const isStruct = `"type":"struct",`
	nested := func(required string) string {
		return `,{"id":3,"name":"s","required":` + required + `,"initial-default":{},"type":{"type":"struct","fields":[{"id":4,"name":"id","required":true,"type":"int"}]}}`
	}
	spec := func(field string) string {
		return `[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[{"name":"p",` + field + `}]}]`
	}
	mapping := func(fields string) string {
		return `{"schema.name-mapping.default":` + strconv.Quote("["+fields+"]") + `}`
	}
	order := func(field string) string {
		return `[{"order-id":0,"fields":[]},{"order-id":1,"fields":[{` + field + `}]}]`
	}
	for _, c := range []struct{ key, value, says string }{
		{"table-uuid", `null`, "has no table-uuid"},
		{"table-uuid", `"orders"`, "is not a UUID"},
		{"format-version", `1`, "format version 1 has none"},
		{"schemas", schema(``, ``), "not struct"},
		{"schemas", schema(isStruct, `,`+id), "two fields have the id 1"},
		{"schemas", schema(isStruct, `,{"id":3,"name":"id","required":false,"type":"int"}`), `two fields have the name "id"`},
		{"schemas", schema(isStruct, `,{"id":3,"name":"n","required":false,"type":"int32"}`), "unknown type"},
		{"schemas", schema(isStruct+`"identifier-field-ids":[1],`, ``), "identifier field 1"},
		{"schemas", schema(isStruct, nested("false")), ""},
		{"schemas", schema(isStruct+`"identifier-field-ids":[3],`, `,{"id":3,"name":"n","required":true,"type":"double","initial-default":0.0}`), "identifier field 3 is a double"},
		{"schemas", schema(isStruct+`"identifier-field-ids":[4],`, nested("false")), `lies in "s"`},
		{"schemas", schema(isStruct+`"identifier-field-ids":[4],`, nested("true")), ""},
		{"schemas", schema(isStruct, `,{"id":3,"name":"s","required":false,"type":{"type":"struct"}}`), "no list of fields"},
		{"schemas", schema(isStruct, `,{"id":3,"name":"s","required":false,"type":{"type":"struct","fields":[]}}`), ""},
		{"properties", mapping(`{"field-id":1,"names":["id"]},{"field-id":2,"names":["region","id"]}`), `gives the name "id" to two fields`},
		{"properties", mapping(`{"field-id":1,"names":["id","key"],"fields":[{"field-id":3,"names":["id"]}]}`), ""},
		{"partition-specs", spec(`"transform":"void","source-id":1,"field-id":1000},{"name":"p","transform":"void","source-id":2,"field-id":1001`), `have the name "p"`},
		{"partition-specs", `[{"spec-id":0,"fields":[{"name":"region","transform":"void","source-id":1,"field-id":1000}]}]`, `the name of column "region"`},
		{"partition-specs", `[{"spec-id":0,"fields":[]},{"fields":[]}]`, "has no id"},
		{"partition-specs", `[{"spec-id":0,"fields":[]},{"spec-id":0,"fields":[]}]`, "two partition specs"},
		{"partition-specs", spec(`"transform":"void","source-id":1,"field-id":1000},{"name":"q","transform":"void","source-id":2`), "field has no id"},
		{"partition-specs", spec(`"transform":"void","source-id":1},{"name":"q","transform":"void","source-id":2`), ""},
		{"partition-specs", spec(`"transform":"year","source-id":1,"field-id":1000`), `applies "year"`},
		{"partition-specs", spec(`"transform":"identity","source-id":1,"field-id":0`), "every manifest has"},
		{"partition-specs", spec(`"transform":"identity","source-id":9,"field-id":1000`), ""}, // not in use
		{"partition-specs", spec(`"transform":"zorder","source-ids":[1,2],"field-id":1000`), ""},
		{"snapshot-log", `[{"timestamp-ms":1}]`, "lacks its timestamp-ms or its snapshot-id"},
		{"metadata-log", `[{"metadata-file":"v0.metadata.json"}]`, "lacks its timestamp-ms"},
		{"sort-orders", `[]`, "is empty"},
		{"sort-orders", `[{"order-id":0}]`, "no list of fields"},
		{"sort-orders", `[{"order-id":4,"fields":[]}]`, "the id 0 is for"},
		{"sort-orders", order(`"transform":"identity","source-id":1,"direction":"down","null-order":"nulls-last"`), "direction"},
		{"sort-orders", order(`"transform":"bucket[4]","source-id":1,"direction":"DESC","null-order":"nulls-last"`), ""},
	} {
		table := fixture.NewTable(location)
		table.Commit(fixture.Change{Add: []fixture.Entry{table.DataFile("a.parquet", "", 0)}, Metadata: func(m map[string]any) {
			m[c.key], m["last-column-id"], m["last-partition-id"] = json.RawMessage(c.value), 4, 1001
		}})
		r, _ := checkTable(t, table, validate.Options{})
		if c.says == "" {
			want(t, r, validate.Pass)
		} else if want(t, r, validate.Fail, "metadata-damaged"); len(r.Findings) > 0 && !strings.Contains(r.Findings[0].Message, c.says) {
			t.Errorf("%s = %s: got %q, want %q", c.key, c.value, r.Findings[0].Message, c.says)
		}
	}
}

func TestSnapshotsAndListsThatEnginesCannotLoad(t *testing.T) {
	snapshot := func(members string) func(map[string]any) {
		return func(m map[string]any) {
			text, _ := json.Marshal(m["snapshots"])
			m["snapshots"] = json.RawMessage(`[{` + members + `,` + string(text[2:]))
		}
	}
	for says, c := range map[string]struct {
		version int
		change  fixture.Change
	}{
		"but no default-sort-order-id": {1, fixture.Change{Metadata: func(m map[string]any) {
			m["sort-orders"], m["default-sort-order-id"] = json.RawMessage(`[{"order-id":0,"fields":[]}]`), nil
		}}},
		"but no added-rows":     {2, fixture.Change{Metadata: snapshot(`"first-row-id":0`)}},
		"negative first-row-id": {2, fixture.Change{Metadata: snapshot(`"first-row-id":0,"added-rows":-1`)}},
		"the content 2":         {2, fixture.Change{Manifest: func(m *fixture.Manifest) { m.Content = 2 }}},
		"the unknown content -1": {2, fixture.Change{Manifest: func(m *fixture.Manifest) {
			m.Entries = append(m.Entries, fixture.Entry{Path: location + "/data/old.parquet", Status: fixture.Deleted, Content: -1})
		}}},
	} {
		table := fixture.NewTable(location)
		table.Version, c.change.Add = c.version, []fixture.Entry{table.DataFile("a.parquet", "", 0)}
		table.Commit(c.change)
		r, _ := checkCommit(t, table)
		if !slices.ContainsFunc(r.Findings, func(f validate.Finding) bool {
			return f.Rule == "metadata-damaged" && strings.Contains(f.Message, says)
		}) {
			t.Errorf("want %q, got %+v", says, r.Findings)
		}
	}
}

func TestAListNeedsTheFieldsThatJavaRequires(t *testing.T) {
	for name, id := range map[string]string{"added_snapshot_id": "503", "contains_null": "509"} {
		s := scene()
		s.Files[s.List] = bytes.Replace(s.Files[s.List], []byte(`"field-id":`+id), []byte(`"field-id":999`), 1)
		r, _ := checkCommit(t, s.Table)
		if want(t, r, validate.Fail, "metadata-damaged"); len(r.Findings) > 0 && !strings.Contains(r.Findings[0].Message, name) {
			t.Errorf("got %q, want %q", r.Findings[0].Message, name)
		}
	}
}

func TestGoingBackToTheSchemaOfTheRowsIsSound(t *testing.T) {
	s := scene()
	for _, current := range []int{1, 0} {
		s.Commit(fixture.Change{Metadata: func(m map[string]any) {
			m["current-schema-id"], m["schemas"] = current, append(m["schemas"].([]json.RawMessage),
				json.RawMessage(`{"type":"struct","schema-id":1,"fields":[{"id":1,"name":"id","required":false,"type":"date"}]}`))
		}})
		if r, _ := checkCommit(t, s.Table); current == 1 {
			want(t, r, validate.Fail, "metadata-redefined")
		} else {
			want(t, r, validate.Pass)
		}
	}
}
