package iceberg

import (
	"regexp"
	"strings"
)

// PyIcebergOrRust is the engine of a commit that either of those libraries may have made.
const PyIcebergOrRust = "PyIceberg or iceberg-rust"

// Most writers do not name themselves, but each names its manifest lists in a way of its own.
const uuidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	sailList         = regexp.MustCompile(`^snap-\d+\.avro$`)
	paimonList       = regexp.MustCompile(`^snap-\d{1,9}-` + uuidPattern + `\.avro$`)
	withoutAttempt   = regexp.MustCompile(`^snap-\d{10,}-` + uuidPattern + `\.avro$`)
	attemptsFromZero = regexp.MustCompile(`^snap-\d+-0-` + uuidPattern + `\.avro$`)
)

// Engine returns what made the snapshot, with its version where that is known, or else "".
func (s *Snapshot) Engine(table Properties) string {
	summary := s.Summary()
	list, library := BaseName(s.ManifestList), summary["iceberg-version"]
	switch {
	case summary["engine-name"] != "":
		return strings.TrimSpace(summary["engine-name"] + " " + summary["engine-version"])
	case summary["trino_query_id"] != "":
		return "Trino"
	case summary["polars.sink-uuid"] != "":
		return "Polars"
	case strings.HasPrefix(library, "Apache Iceberg Go"):
		return strings.TrimSpace("iceberg-go " + strings.TrimLeft(strings.TrimPrefix(library, "Apache Iceberg Go"), " v"))
	case table["delta-version"] != nil:
		return "Delta UniForm"
	case library != "":
		return ""
	case sailList.MatchString(list):
		return "Sail"
	case paimonList.MatchString(list):
		return "Paimon"
	case withoutAttempt.MatchString(list) && summary["total-files-size"] == "" && (summary["deleted-data-files"] != "" || summary["added-delete-files"] != ""):
		return "DuckDB"
	case attemptsFromZero.MatchString(list):
		return PyIcebergOrRust
	}
	return ""
}
