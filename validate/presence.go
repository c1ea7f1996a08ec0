package validate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/rules"
)

// presence looks for a table's live data files in listings of their folders, which cost one request for a thousand
// files. It is for the files that a sample or a sweep leaves unopened.
type presence struct {
	*check
	lister store.Lister
	root   string           // the table's folder
	listed map[string]bool  // whether each folder could be listed
	sizes  map[uint64]int64 // by the hash of the file's location
}

func (c *check) newPresence() *presence {
	lister, lists := c.Store.(store.Lister)
	samples := c.opts.DataFiles > 0 && c.opts.From == nil
	sweeps := c.opts.Sweep && c.opts.DataFiles != None
	if c.change.Step != Whole || !samples && !sweeps || !lists {
		return nil
	}
	root := c.Locator.Locate(strings.TrimRight(c.Location, "/") + "/")
	return &presence{check: c, lister: lister, root: root, listed: map[string]bool{}, sizes: map[uint64]int64{}}
}

func hashOf(location string) uint64 {
	l := store.Parse(location)
	return iceberg.Key{Path: l.Path}.Hash() ^ iceberg.Key{Path: l.Host}.Hash()
}

// folderOf returns the folder to list for a file: one that holds many of the table's files, and few others.
func (p *presence) folderOf(location string) string {
	if rest, below := strings.CutPrefix(location, p.root); below {
		return location[:len(p.root)+strings.IndexByte(rest, '/')+1]
	}
	if data := p.Properties.Text(iceberg.DataPathKey); data != "" {
		if root := p.Locator.Locate(strings.TrimRight(data, "/") + "/"); strings.HasPrefix(location, root) {
			return root
		}
	}
	folder := location[:strings.LastIndexByte(location, '/')+1]
	for strings.Contains(path.Base(folder), "=") { // an imported table's partitions
		folder = folder[:strings.LastIndexByte(strings.TrimSuffix(folder, "/"), '/')+1]
	}
	return folder
}

func (p *presence) list(folder string) (err error) {
	if store.Parse(folder).Name() == "" && folder != p.root {
		return limit.Sampledf("a whole bucket is not listed for files that lie at its top")
	}
	n := 0
	for obj, err := range p.lister.List(p.ctx, folder) {
		n++
		if err == nil && n%1024 == 0 {
			err = cmp.Or(p.budget.Tick(), p.budget.Reserve(1024*limit.PerHash))
		}
		if err == nil {
			p.sizes[hashOf(obj.URI)] = obj.Size
		} else if obj.Source == nil || limit.CauseOf(err) == limit.Time || limit.CauseOf(err) == limit.Exceeded { // not just one odd file
			return err
		}
	}
	return nil
}

// unlisted reports whether there is a listing, and it lacks a file or has it in another size.
func (c *content) unlisted(e *iceberg.Entry) bool {
	p := c.presence
	if p == nil {
		return false
	}
	location := p.Locator.Locate(e.Path)
	folder := p.folderOf(location)
	if _, tried := p.listed[folder]; !tried {
		err := p.list(folder)
		p.listed[folder] = err == nil
		if err != nil {
			c.miss("whether the data files are in "+folder, err, limit.Outside)
		}
	}
	size, there := p.sizes[hashOf(location)]
	return p.listed[folder] && (!there || size != e.Size)
}

// askFor finds out whether files are there. It compares the size too, unless they are another ref's.
func (c *content) askFor(entries []*iceberg.Entry) {
	type answer struct {
		Object
		err error
	}
	ask := func(e *iceberg.Entry) (a answer) {
		a.Object, a.err = c.Store.Open(c.ctx, c.Locator.Locate(e.Path))
		return a
	}
	for e, a := range iceberg.InOrder(slices.Values(entries), c.opts.AtOnce, ask) {
		switch {
		case a.err == nil && c.ref == "":
			c.add(e.Path, c.about(e, rules.OnStored.Judge(c.stored(e, a.Object))))
		case a.err == nil:
		case store.Failure(a.err).Cause != limit.Gone:
			c.miss("whether "+e.Path+" is there", a.err, limit.Outside)
		case e.Content == iceberg.Data:
			c.missing = append(c.missing, missingFile{"data file", e.Path, e})
		default:
			c.missing = append(c.missing, missingFile{"delete file", e.Path, e})
		}
		if err := c.budget.Tick(); err != nil {
			c.miss("whether the other files are there", err)
			return
		}
	}
}
