package store

import (
	"errors"
)

// Router picks the Backend of a location. A table's files are all read from the Backend of its metadata
// file, so a local copy of a table never reaches for the bucket that it records.
type Router struct {
	Local Backend
	Cloud func() (Backend, error) // called only for a location in Cloud Storage, as it asks for credentials
}

// For returns the Backend that holds location.
func (r Router) For(location string) (Backend, error) {
	switch l := Parse(location); {
	case l.Local():
		return r.Local, nil
	case l.Cloud():
		return r.Cloud()
	}
	return nil, errors.New("only local paths and gs:// locations can be read; if this one is a bucket in Cloud Storage, give --scheme-aliases such as s3=gs")
}
