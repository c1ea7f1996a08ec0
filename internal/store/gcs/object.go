package gcs

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/icevet/icevet/internal/store"
)

// transferTimeout lengthens the deadline of a call that moves many bytes.
func transferTimeout(bytes int64) time.Duration {
	const slowest = 128 << 10 // bytes a second
	return callTimeout + time.Duration(bytes/slowest)*time.Second
}

// Attrs is what an event or a listing says of an object.
type Attrs struct {
	Bucket, Name    string
	Generation      int64
	Size            int64
	ContentEncoding string
}

// URI is the object's gs:// location.
func (a Attrs) URI() string { return "gs://" + a.Bucket + "/" + a.Name }

// Object makes no call. Its reads are pinned to the generation, so they never mix two versions.
func (s *Store) Object(a Attrs) store.Object {
	return store.Object{
		URI:        a.URI(),
		Generation: strconv.FormatInt(a.Generation, 10),
		Size:       a.Size,
		Source:     source{s.client, a},
	}
}

type source struct {
	client *storage.Client
	Attrs
}

// An engine seeks by the stored size, while Cloud Storage decompresses and ignores the range. So what
// is inside says nothing about whether a query can read it.
var errGzip = unreadable("the object is stored with Content-Encoding gzip, for which Cloud Storage serves no byte ranges")

func (s source) ReadRange(ctx context.Context, p []byte, off int64) error {
	if strings.EqualFold(s.ContentEncoding, "gzip") {
		return errGzip
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout(int64(len(p))))
	defer cancel()
	handle := s.client.Bucket(s.Bucket).Object(s.Name).Generation(s.Generation)
	r, err := handle.NewRangeReader(ctx, off, int64(len(p)))
	if err != nil {
		return classify(err)
	}
	defer r.Close()
	switch {
	case r.Attrs.Decompressed || r.Attrs.ContentEncoding == "gzip":
		return errGzip
	case r.Attrs.Size != s.Size || r.Attrs.StartOffset != off:
		return unreadable("asked for offset %d of %d bytes, Cloud Storage sent offset %d of %d",
			off, s.Size, r.Attrs.StartOffset, r.Attrs.Size)
	}
	_, err = io.ReadFull(r, p)
	return classify(err)
}
