// Package limit holds the bounds on what one check reads and keeps, and the error that says why a check
// went no further. docs/limits.md states the main bounds for users.
package limit

// Bounds on one file.
const (
	FooterBytes  = 16 << 20    // a Parquet, ORC or Puffin footer, or an Avro header
	SchemaDepth  = 100         // levels of nesting
	Columns      = 100_000     // nested columns included
	ColumnPaths  = 16 << 20    // bytes in the full names of all columns
	PageBytes    = 64 << 20    // a page, block or deletion vector, stored or decompressed
	DeltaValues  = 8 << 20     // values in one delta-encoded page, which is decoded whole
	RecordBytes  = 2 << 20     // one Avro record, such as a manifest entry
	PathBytes    = 16 << 10    // one file_path value
	ScannedBytes = 2 << 30     // stored bytes of the values that are read
	Rows         = 250_000_000 // rows read
	FileMemory   = 192 << 20   // all buffers of one file
)

// Bounds on one table or commit.
const (
	MetadataBytes   = 64 << 20   // a metadata file, stored or decompressed
	InlineManifests = 100_000    // manifests that a snapshot of format v1 names in place of a list
	ManifestEntries = 50_000_000 // entries read from all manifests
	CommitMemory    = 128 << 20  // what is kept about manifests, delete files and the paths they name
	TableMemory     = 640 << 20  // the same for a whole table, on the command line
	CacheShare      = 8          // manifests are kept as they are stored, in this fraction of that memory besides
	Findings        = 100        // findings in one result
	FindingBytes    = 128 << 10  // their text
)

// Bounds on the part of a commit's check that would otherwise grow with the table. What lies beyond them is
// a Sampled gap, and left to the check of the whole table.
const (
	DuplicateManifests = 6         // older manifests that are searched for a second entry of a new file
	DuplicateBytes     = 2 << 20   // their size
	SearchManifests    = 20_000    // older manifests that are searched for the files that deletes concern
	SearchBytes        = 128 << 20 // their size
	FarDeletes         = 100       // delete files of other partitions that are read to see whether they name a rewritten file
	LookBack           = 30        // ancestors that are searched for what a commit restores
	FilesWithNulls     = 1000      // data files with nulls in a required column, whose deletes are read
)

// FilesAtOnce is how many files one check reads at a time.
const FilesAtOnce = 64

// How many stored bytes of data files have their rows read, unless the user says.
const (
	CommitScan     = 64 << 20
	CompactionScan = 4 << 30 // in the function
	TableScan      = 1 << 30
)

// What it costs to keep track of something, besides the bytes of its path.
const (
	PerPath   = 200 // a data file that deletes name
	PerResult = 900 // a delete file
	PerHash   = 40  // any live file
)

// Bounds on a repair.
const (
	RepairBytes = 1 << 30 // all copies, which are held until the commit
)
