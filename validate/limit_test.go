package validate_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// onePage describes a file whose paths fill one page of the given size, which zstd shrinks to almost nothing.
func onePage(size int) fixture.Parquet {
	path := dataFile + strings.Repeat("a", 8<<10)
	rows := size / len(path)
	p := fixture.Deletes(slices.Repeat([]string{path}, rows), make([]int64, rows))
	p.Props = []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1 << 30), parquet.WithStats(false),
	}
	return p
}

func TestPastALimitOnlyAFailureStands_Slow(t *testing.T) {
	largeFooter := fixture.Healthy(dataFile)
	largeFooter.Meta = map[string]string{"note": strings.Repeat("a", limit.FooterBytes)}
	for reason, p := range map[string]fixture.Parquet{
		"the footer is over the limit of 16 MiB":        largeFooter,
		"a file_path value is over the limit of 16 KiB": fixture.Healthy(strings.Repeat("a", limit.PathBytes+1)),
		"bytes is over the limit of 64 MiB":             onePage(limit.PageBytes + 1<<20),
	} {
		if r := checkFile(t, marked, p.Bytes()); r.Status != validate.Unchecked || !strings.Contains(r.Reason, reason) {
			t.Errorf("want %q, got %+v", reason, r)
		}
	}
	p := fixture.Doris(strings.Repeat("a", limit.PathBytes+1))
	r := checkFile(t, marked, p.Bytes())
	if want(t, r, validate.Fail, "field-id-missing"); len(r.NotChecked) != 1 || r.Depth != validate.DepthFooter {
		t.Errorf("got %+v", r)
	}
}

func TestAPageThatOutgrowsItsHeaderIsDamage(t *testing.T) {
	data := onePage(8 << 20).Bytes()
	want(t, checkFile(t, marked, data), validate.Pass)

	// The first page's header starts with its type and its decompressed size, here a number of four bytes.
	const sizeAt = len("PAR1") + 3
	size, n := binary.Varint(data[sizeAt:])
	smaller := binary.AppendVarint(nil, size/4)
	if size < 7<<20 || len(smaller) != n {
		t.Fatalf("the header gives %d bytes", size)
	}
	bomb := bytes.Clone(data)
	copy(bomb[sizeAt:], smaller)
	want(t, checkFile(t, marked, bomb), validate.Fail, "file-damaged")
}
