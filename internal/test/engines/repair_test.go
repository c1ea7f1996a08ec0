//go:build engines

package engines

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// stripIDs takes the two field ids out of a delete file's footer and keeps its size, which the manifest
// records. Each id's Thrift field is renumbered from 9 to 8, precision, which these types do not use.
func stripIDs(t *testing.T, content []byte) []byte {
	t.Helper()
	content = bytes.Clone(content)
	for _, id := range []int64{fixture.FilePathID, fixture.PosID} {
		value := binary.AppendVarint(nil, id)
		at := bytes.LastIndex(content, value)
		if at < 0 {
			t.Fatalf("the file has no field id %d", id)
		}
		content[at-1] -= 0x10 // a field's header holds the distance from the field before
		if next := &content[at+len(value)]; *next != 0 {
			*next += 0x10
		}
	}
	return content
}

// icevet runs the command against SeaweedFS's catalog. The product has no S3 client, so the embedded Cloud
// Storage stands in front of the bucket as the alias s3=gs: it gets the objects first, and gives back what is new.
func (e engines) icevet(t *testing.T, args ...string) clitest.Outcome {
	t.Helper()
	const bucket = "gs://warehouse/"
	gcs := embedded.NewGCS(t, "warehouse")
	before := e.weed.files(t, "s")
	for name, content := range before {
		gcs.Put(bucket+name, content)
	}
	out := clitest.Run(t, append(args, "--catalog", e.weed.catalog, "--scheme-aliases", "s3=gs")...)
	for uri, content := range gcs.Files("warehouse") {
		name := strings.TrimPrefix(uri, bucket)
		if old, ok := before[name]; !ok {
			e.weed.put(t, name, content)
		} else if bytes.Equal(old, content) {
			delete(before, name)
		}
	}
	for name := range maps.Keys(before) {
		t.Errorf("%s was changed or removed", name)
	}
	return out
}

func (e engines) testRepairs(t *testing.T) {
	for name, c := range map[string]struct {
		properties string
		insert     bool
	}{
		"plain": {}, "insert_on_top": {insert: true}, "partitioned": {properties: ", " + partitioning, insert: true},
	} {
		t.Run(name, func(t *testing.T) {
			table, location, want := "rest.s."+name, "s3://warehouse/s/"+name, live
			e.create(t, table, fmt.Sprintf("location = '%s', format = 'parquet'%s", location, c.properties))
			e.run(t, "DELETE FROM %s WHERE id IN (1, 3, 7, 12, 15)", table)
			for _, r := range e.icevet(t, "table", "--json", "s."+name).Want(0).Results() {
				if object := strings.TrimPrefix(r.URI, "gs://warehouse/"); r.Kind == validate.KindPositionDelete {
					content, err := request(http.MethodGet, e.weed.url(object), "")
					check(t, err)
					e.weed.put(t, object, stripIDs(t, content))
				}
			}
			if c.insert {
				e.insert(t, table, 20, 21)
				want = strings.Replace(want, "]", " 20 21]", 1)
			}
			e.wantIDs(t, table, "position is null")
			e.repair(t, table, location, want)
		})
	}

	t.Run("unsorted", func(t *testing.T) {
		const table, location = "rest.s.unsorted", "s3://warehouse/s/unsorted"
		// Trino writes no unsorted file, so the fixture's snapshot is committed to an empty table of its shape.
		e.run(t, "CREATE TABLE %s (id bigint, region varchar) WITH (location = '%s')", table, location)
		s := faults.Named("unsorted-path").Build(location)
		for uri, content := range s.Files {
			if strings.HasSuffix(uri, ".avro") || strings.HasSuffix(uri, ".parquet") {
				e.weed.put(t, strings.TrimPrefix(uri, "s3://warehouse/"), content)
			}
		}
		parent := e.run(t, `SELECT snapshot_id FROM rest.s."unsorted$refs"`)[0]
		now := e.run(t, "SELECT cast(to_unixtime(now()) * 1000 AS bigint)")[0]
		_, err := request(http.MethodPost, e.weed.catalog+"/v1/namespaces/s/tables/unsorted", fmt.Sprintf(`{"requirements":[],"updates":[
			{"action":"add-snapshot","snapshot":{"snapshot-id":%d,"parent-snapshot-id":%s,"sequence-number":2,"timestamp-ms":%s,
				"manifest-list":%q,"summary":{"operation":"overwrite","added-data-files":"2"},"schema-id":0}},
			{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":%[1]d}]}`, s.SnapshotID, parent, now, s.List))
		check(t, err)
		e.wantIDs(t, table, "[0 1 2 3 4 5 6 7 8 9 10 11 13 14 16 17 18 19]")
		e.repair(t, table, location, live)
	})
	e.icevet(t, "table").Want(0, "s.partitioned: ", "4 tables: 0 fail, 0 warn, 0 unchecked, 4 pass")
}

// repair fixes a table, which Trino must then read, write and compact.
func (e engines) repair(t *testing.T, table, location, want string) {
	name := strings.TrimPrefix(table, "rest.")
	e.icevet(t, "table", name).Want(1, "icevet repair "+name)
	e.icevet(t, "repair", location, "--apply").Want(0, "New snapshot")
	e.wantIDs(t, table, want)
	e.icevet(t, "repair", name, "--apply").Want(0, "Nothing to do")

	e.run(t, "DELETE FROM %s WHERE id = 0", table)
	e.run(t, "ALTER TABLE %s EXECUTE optimize", table)
	e.wantIDs(t, table, strings.Replace(want, "[0 ", "[", 1))
}
