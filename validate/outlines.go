package validate

import (
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/deletes"
)

// outlines remembers which data files each manifest and each delete file is about, so that a walk through many
// commits need not go through all of them for each. A data file is known by iceberg.NameHash.
type outlines struct {
	manifests map[string]outline
	files     map[string][]uint64 // of position delete files whose entries name no single data file
	bytes     int64
}

type outline struct {
	names    []uint64         // sorted: of its data files, or of those that its deletes are each for
	unscoped []*iceberg.Entry // its other deletes
}

func (o outline) bytes() int64 { return 8*int64(len(o.names)) + iceberg.BytesOf(o.unscoped) }

func (o *outlines) forget(manifest string) {
	o.bytes -= o.manifests[manifest].bytes()
	delete(o.manifests, manifest)
}

func (o *outlines) noteManifest(path string, entries []*iceberg.Entry) {
	var m outline
	for _, e := range entries {
		if subject := subjectOf(e); subject != "" {
			m.names = append(m.names, iceberg.NameHash(subject))
		} else {
			m.unscoped = append(m.unscoped, e)
		}
	}
	slices.Sort(m.names)
	o.manifests[path] = m
	o.bytes += m.bytes()
}

func (o *outlines) noteFile(f *deletes.File) {
	if o == nil || f.Scope() != "" || f.Unread != nil || o.files[f.Path] != nil {
		return
	}
	names := []uint64{}
	for path := range f.Positions {
		names = append(names, iceberg.NameHash(path))
	}
	slices.Sort(names)
	o.files[f.Path] = names
	o.bytes += limit.PerPath + 8*int64(len(names))
}

// rulesOut reports whether a delete file is known to name none of the data files.
func (o *outlines) rulesOut(e *iceberg.Entry, wanted names) bool {
	return o != nil && o.files[e.Path] != nil && !wanted.anyOf(o.files[e.Path])
}

// subjectOf returns the one data file that an entry is about, or "".
func subjectOf(e *iceberg.Entry) string {
	if e.Content == iceberg.Data {
		return e.Path
	}
	return e.Scope()
}

// names is a set of data files, in any spelling.
type names map[uint64]bool

func (n names) add(path string)      { n[iceberg.NameHash(path)] = true }
func (n names) has(path string) bool { return n[iceberg.NameHash(path)] }

// anyOf goes through the smaller of the two.
func (n names) anyOf(sorted []uint64) bool {
	if len(sorted) < len(n) {
		return slices.ContainsFunc(sorted, func(name uint64) bool { return n[name] })
	}
	for name := range n {
		if _, found := slices.BinarySearch(sorted, name); found {
			return true
		}
	}
	return false
}

// findAbout is find for a match that takes only entries about the wanted data files, or about no single one.
func (h *history) findAbout(what string, manifests []iceberg.ManifestFile, wanted names, match func(*iceberg.Entry) bool) (found []*iceberg.Entry, complete bool) {
	if h.outlines == nil {
		return h.find(&h.tally, what, manifests, match)
	}
	var unknown, likely []iceberg.ManifestFile
	for _, m := range manifests {
		switch known, ok := h.outlines.manifests[m.Path]; {
		case !ok:
			unknown = append(unknown, m)
		case wanted.anyOf(known.names):
			likely = append(likely, m)
		default:
			found = append(found, where(known.unscoped, match)...)
		}
	}
	complete = h.search(&h.tally, what, unknown, iceberg.LiveWhere(iceberg.Every), func(m *iceberg.Manifest, entries []*iceberg.Entry) bool {
		if m.Err == nil {
			h.outlines.noteManifest(m.Path, entries)
		}
		matching := where(entries, match)
		found = append(found, matching...)
		h.budget.Shrink(h.budget.Used() - iceberg.BytesOf(entries) + iceberg.BytesOf(matching))
		return true
	})
	more, rest := h.find(&h.tally, what, likely, match)
	return append(found, more...), complete && rest
}
