package iceberg

import "testing"

// The spellings are sorted by whether iceberg-java 1.12.0 loads a schema that has them.
func TestDefaultsThatEnginesCanLoad(t *testing.T) {
	for as, c := range map[Type]struct{ loads, refused []string }{
		"decimal(9,2)": {[]string{"7.00", "07.00", "+7.00", "-.50", "7E-2", "7.5e-1"}, []string{"7", "7.0", "7.000", "7.00E2"}},
		"decimal(9,8)": {[]string{"0E-8"}, nil},
		"uuid": {
			[]string{"f79c3e09-677c-4bbd-a479-3f349cb785e7", "F79C3E09-677C-4BBD-A479-3F349CB785E7"},
			[]string{"f79c3e09677c4bbda4793f349cb785e7", "{f79c3e09-677c-4bbd-a479-3f349cb785e7}"},
		},
		"timestamptz": {
			[]string{"2017-11-16T22:31:08.123456+00:00", "2017-11-16T22:31:08Z", "2017-11-16T22:31+00:00", "2017-11-16T22:31:08-00:00"},
			[]string{"2017-11-16T22:31:08+01:00", "2017-11-16T22:31:08"},
		},
		"timestamp": {
			[]string{"2017-11-16T22:31", "2017-11-16t22:31:08", "2017-11-16T22:31:08.123456789"},
			[]string{"2017-11-16 22:31:08", "2017-11-16T2:31:08", "2017-11-16T22:31:08,123", "2017-11-16T22:31:08.1234567891", "2017-11-16T22:31:08Z"},
		},
		"time": {[]string{"22:31", "22:31:08.5"}, []string{"2:31:08"}},
	} {
		for _, word := range c.loads {
			if _, ok := as.ParseDefault(`"` + word + `"`); !ok {
				t.Errorf("%q is refused as a %s", word, as)
			}
		}
		for _, word := range c.refused {
			if _, ok := as.ParseDefault(`"` + word + `"`); ok {
				t.Errorf("%q is taken as a %s", word, as)
			}
		}
	}
}
