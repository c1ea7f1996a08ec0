package validate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/inspect"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomFile returns sorted, distinct rows in a random layout. Its columns' values are the two slices.
func randomFile(random *rand.Rand) (p fixture.Parquet, paths []string, positions []int64) {
	rows, runLength := 2+random.IntN(pick(random, 5, 300, 6000)), pick(random, 1, 7, 2000)
	for file, pos := 0, int64(0); len(paths) < rows; pos += 1 + random.Int64N(pick[int64](random, 3, 1<<40)) {
		if random.IntN(runLength) == 0 {
			file, pos = file+1, random.Int64N(100)
		}
		paths, positions = append(paths, fmt.Sprintf("%s/data/é%06d.parquet", location, file)), append(positions, pos)
	}
	codecs, encodings := compress.Codecs, parquet.Encodings
	p = fixture.Deletes(paths, positions)
	p.Columns[0].Optional, p.Columns[1].Optional = random.IntN(4) == 0, random.IntN(4) == 0
	p.RowGroupRows = pick(random, 0, 1+rows/9, 1+random.IntN(rows)/2+rows/20)
	p.Props = []parquet.WriterProperty{
		parquet.WithCompression(pick(random, codecs.Uncompressed, codecs.Snappy, codecs.Gzip, codecs.Brotli, codecs.Zstd, codecs.Lz4Raw)),
		parquet.WithEncodingFor("file_path", pick(random, encodings.Plain, encodings.DeltaByteArray, encodings.DeltaLengthByteArray)),
		parquet.WithEncodingFor("pos", pick(random, encodings.Plain, encodings.DeltaBinaryPacked, encodings.ByteStreamSplit)),
		parquet.WithDictionaryFor("file_path", pick(random, true, false)), parquet.WithDictionaryFor("pos", pick(random, true, false)),
		parquet.WithDictionaryPageSizeLimit(pick[int64](random, 512, 1<<20)),
		parquet.WithDataPageVersion(pick(random, parquet.DataPageV1, parquet.DataPageV2)),
		parquet.WithDataPageSize(pick[int64](random, 4096, 1<<20)), parquet.WithBatchSize(pick[int64](random, 50, 1024)),
		parquet.WithStats(pick(random, true, false)),
	}
	return p, paths, positions
}

func TestSortedFilesNeverFailAndOneSwapAlwaysDoes(t *testing.T) {
	for seed := range uint64(cases.Size(60, 300)) {
		random := rand.New(rand.NewPCG(seed, 5))
		p, paths, positions := randomFile(random)
		if r := checkFile(t, marked, p.Bytes()); r.Status != validate.Pass && r.Status != validate.Warn || r.Depth != validate.DepthRows {
			t.Fatalf("seed %d, sorted: %+v", seed, r)
		}

		i := random.IntN(len(paths) - 1)
		if p.RowGroupRows > 0 && p.RowGroupRows < len(paths) && random.IntN(3) == 0 {
			i = p.RowGroupRows - 1 // across two row groups
		}
		j := pick(random, i+1, i+1+random.IntN(len(paths)-i-1))
		paths[i], paths[j], positions[i], positions[j] = paths[j], paths[i], positions[j], positions[i]
		r := checkFile(t, marked, p.Bytes())
		if rules := rulesOf(r); r.Status != validate.Fail || !slices.Contains(rules, "unsorted-path") && !slices.Contains(rules, "unsorted-pos") {
			t.Fatalf("seed %d, rows %d and %d swapped: %+v", seed, i, j, r)
		}
	}
}

func TestADeleteFileThatIsCutShortNeverPasses(t *testing.T) {
	for _, seed := range seeds() {
		for size := range len(seed.data) {
			// An Avro file that ends with its header is a sound file of no rows.
			if r := checkFile(t, seed.uri, seed.data[:size]); r.Status != validate.Fail && (r.Format != inspect.Avro || r.Status != validate.Pass ||
				!slices.Equal(seed.data[size-16:size], seed.data[len(seed.data)-16:])) {
				t.Fatalf("%s cut to %d bytes: %+v", seed.uri, size, r)
			}
		}
	}
}
