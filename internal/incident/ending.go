package incident

import (
	"slices"
	"strconv"
	"time"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
)

// ending says what has removed a fault. It serves only the wording.
func ending(h *catalog.Head, f Fault) End {
	history := historyOf(h.Metadata, f.Ref)
	if len(history) == 0 && f.Ref != iceberg.Main {
		return End{By: ByDrop}
	}
	end := End{By: ByCommit, FixedAt: timeOf(h.Updated)}
	since := slices.Index(history, f.SnapshotID)
	if len(history) == 0 || since < 0 && (snapshotOf(h, f.SnapshotID) != nil || slices.Contains(history, f.SoundSnapshotID)) {
		end.rollBack(h, history, f)
		return end
	}
	for _, id := range history[:max(1, since)] {
		c := commitOf(snapshotOf(h, id))
		summary := snapshotOf(h, id).Summary()
		if summary[iceberg.FixedKey] != "" {
			return End{By: ByRepair, Snapshot: id, FixedAt: c.At}
		} else if end.Operation == "" || end.Operation == iceberg.Append {
			end.Snapshot, end.Operation, end.Committer, end.FixedAt = id, c.Operation, c.Committer, c.At
		}
	}
	return end
}

// rollBack lists the commits that the branch had, from where it has gone back to.
func (end *End) rollBack(h *catalog.Head, history []string, f Fault) {
	end.By = ByRollback
	kept := map[int64]bool{}
	for s := range h.Ancestors(h.Head(f.Ref)) {
		kept[s.ID] = true
	}
	discarded, faulty := map[int64]bool{}, snapshotOf(h, f.SnapshotID)
	if len(history) > 0 {
		end.Snapshot = history[0]
	}
	if slices.Contains(history, f.SoundSnapshotID) {
		end.Snapshot = f.SoundSnapshotID
	}
	if faulty == nil {
		return
	}
	for s := range h.Ancestors(faulty.ID) {
		if kept[s.ID] {
			end.Snapshot = strconv.FormatInt(s.ID, 10)
			break
		}
		discarded[s.ID] = true
	}
	descends := map[int64]bool{faulty.ID: true}
	for i, s := range h.Snapshots { // oldest first
		descends[s.ID] = descends[s.ID] || descends[s.ParentID()]
		switch {
		case !discarded[s.ID] && !descends[s.ID]:
		case len(end.Discarded) == mostListed:
			end.More++
		default:
			end.Discarded = append(end.Discarded, commitOf(&h.Snapshots[i]))
		}
	}
}

func commitOf(s *iceberg.Snapshot) Commit {
	summary := s.Summary()
	return Commit{
		Snapshot: strconv.FormatInt(s.ID, 10), At: timeOf(s.Timestamp),
		Operation: plain.Clip(summary.Operation(), 50), Committer: plain.Clip(summary.Committer(), 500),
	}
}

func timeOf(milliseconds int64) time.Time {
	const year9999 = 253402300799000 // JSON holds no later time
	return time.UnixMilli(min(max(0, milliseconds), year9999)).UTC()
}
