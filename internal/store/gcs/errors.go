package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
)

// fault has a text for people and a kind for errors.Is.
type fault struct {
	text string
	kind error
}

func (f fault) Error() string { return f.text }
func (f fault) Unwrap() error { return f.kind }

func unreadable(format string, args ...any) error {
	return store.Unreadable(limit.Unsupported, fmt.Sprintf(format, args...))
}

// classify sorts an error of the client by whether a retry can help. It leaves nil as it is.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, storage.ErrBucketNotExist):
		return fault{"the bucket does not exist", fs.ErrNotExist}
	case errors.Is(err, storage.ErrObjectNotExist):
		return fault{"the object does not exist, or has been replaced", fs.ErrNotExist}
	}
	api, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		// Not wrapped: a socket's ENOENT or EACCES must not pass for the object's, nor its EOF for the file's.
		return fault{"no answer from Cloud Storage: " + err.Error(), contextError(err)}
	}
	detail := cmp.Or(api.Message, strings.TrimSpace(api.Body), http.StatusText(api.Code))
	answer := fmt.Sprintf("Cloud Storage answered %d: %s", api.Code, plain.Clip(detail, 500))
	switch api.Code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fault{answer, fs.ErrPermission}
	case http.StatusNotFound:
		return fault{answer, fs.ErrNotExist}
	case http.StatusPreconditionFailed:
		return fault{answer, fs.ErrExist}
	case http.StatusBadRequest, http.StatusRequestedRangeNotSatisfiable:
		// Such as a customer-supplied key, a requester-pays bucket, or an event with the wrong size.
		return unreadable("%s", answer)
	}
	return errors.New(answer)
}

// answered reports whether an error of the client is an answer with this status.
func answered(err error, status int) bool {
	api, ok := errors.AsType[*googleapi.Error](err)
	return ok && api.Code == status
}

func contextError(err error) error {
	for _, kind := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}
