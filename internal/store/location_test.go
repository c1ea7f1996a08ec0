package store_test

import (
	"errors"
	"testing"

	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/local"
)

func TestParse(t *testing.T) {
	for location, want := range map[string][3]string{
		"gs://lake/a%20b?c#d": {"gs", "lake", "/a%20b?c#d"},
		"gs://lake":           {"gs", "lake", ""},
		"gs://lake//a":        {"gs", "lake", "//a"},
		"file:/a":             {"file", "", "/a"},
		"file:///a":           {"file", "", "/a"},
		"/a/at=10:/b":         {"", "", "/a/at=10:/b"},
		"a:b":                 {"", "", "a:b"},
	} {
		if l := store.Parse(location); [3]string{l.Scheme, l.Host, l.Path} != want {
			t.Errorf("%s is %q, want %q", location, l, want)
		}
	}
}

func TestBelow(t *testing.T) {
	for _, c := range []struct{ location, root, want string }{
		{"gs://lake/t/data/a", "gs://lake/t", "/data/a"},
		{"gs://lake/t/a", "s3://lake/t/", "/a"},
		{"gs://lake/a", "gs://lake", "/a"},
		{"/t/a", "hdfs://host/t", "/a"},
		{"./t/a", "t", "/a"},
		{"gs://lake/t2/a", "gs://lake/t", ""},
		{"gs://lake/t", "gs://lake/t", ""},
		{"gs://other/t/a", "gs://lake/t", ""},
	} {
		if rest, ok := store.Parse(c.location).Below(store.Parse(c.root)); ok != (c.want != "") || ok && rest != c.want {
			t.Errorf("%s below %s: %q, %t; want %q", c.location, c.root, rest, ok, c.want)
		}
	}
}

func TestRouter(t *testing.T) {
	disk, cloud, calls := local.Store{}, new(local.Store), 0 // the router only has to tell the two apart
	router := store.Router{Local: disk, Cloud: func() (store.Backend, error) {
		calls++
		return cloud, nil
	}}
	aliases := map[string]string{"s3a": "gs", "": "gs"}
	for location, want := range map[string]store.Backend{
		"a": disk, "/a": disk, "file:/a": disk, "file://localhost/a": disk,
		"gs://lake/a": cloud, "GS://lake/a": cloud, "s3a://lake/a": cloud,
		"s3://lake/a": nil, "gs:///a": nil, "file://elsewhere/a": nil,
	} {
		calls = 0
		if got, err := router.For(store.Unalias(location, aliases)); got != want || (err != nil) != (want == nil) || (calls > 0) != (want == cloud) {
			t.Errorf("%s: %T, %v, after %d calls for credentials; want %T", location, got, err, calls, want)
		}
	}

	errCredentials := errors.New("no credentials")
	router.Cloud = func() (store.Backend, error) { return nil, errCredentials }
	if _, err := router.For("gs://lake/a"); !errors.Is(err, errCredentials) {
		t.Errorf("without credentials: %v", err)
	}
}
