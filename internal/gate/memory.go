package gate

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/icevet/icevet/internal/limit"
)

// A check is admitted once the catalog's metadata and the buffers of the files that it reads at a time fit in
// sharedMemory. What it needs beyond that comes from the pools of package limit.
const (
	sharedMemory = 320 << 20
	perCheck     = 1 << 20   // what those pools let any check take
	perFile      = 128 << 10 // and any file
)

// How many files one check reads at a time.
const fewestAtOnce, mostAtOnce = 16, 256

// filesAtOnce goes by how many files the commit says that it adds and removes. A wrong count costs only time.
func (c *change) filesAtOnce() int {
	var files int64
	for summary := range c.summaries {
		for _, key := range []string{"added-data-files", "added-delete-files", "deleted-data-files", "removed-delete-files"} {
			n, _ := summary.Count(key)
			files += min(max(0, n), mostAtOnce)
		}
	}
	if files == 0 { // a change of schema or a registration may have many files to read
		return limit.FilesAtOnce
	}
	return int(min(max(fewestAtOnce, files), mostAtOnce))
}

// claim is one check's part of sharedMemory.
type claim struct {
	shared  *semaphore.Weighted
	buffers int64
	held    int64
}

func (g *Gate) newClaim(c *change) *claim {
	return &claim{shared: g.memory, buffers: perCheck + perFile*int64(c.filesAtOnce())}
}

var errBusy = &limit.Error{Cause: limit.Time, Detail: "other commits held the gate's memory until the time limit"}

// admit waits until there is room for a check with so much metadata. It holds nothing meanwhile, so checks cannot deadlock.
func (c *claim) admit(ctx context.Context, metadata int64) error {
	c.release()
	if c.shared.Acquire(ctx, c.buffers+metadata) != nil {
		return errBusy
	}
	c.held = c.buffers + metadata
	return nil
}

// shrink gives back the room for metadata that has turned out to be smaller.
func (c *claim) shrink(metadata int64) {
	surplus := max(0, c.held-c.buffers-metadata)
	c.shared.Release(surplus)
	c.held -= surplus
}

func (c *claim) release() {
	c.shared.Release(c.held)
	c.held = 0
}
