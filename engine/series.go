package engine

import (
	"slices"

	"github.com/workflowd/workflowd/store"
)

// series is the unfinished runs of one backfill, or those that one workflow's
// schedules started. A held run is let go, in order, when there is room.
type series struct {
	name   store.Text
	active []int64
	held   []heldRun
}

type heldRun struct {
	id int64
	// limit is how many runs may be active, this one included.
	limit int
}

func (s *series) unfinished() int {
	if s == nil {
		return 0
	}
	return len(s.active) + len(s.held)
}

func (st *state) noteSeries(row *store.Run) {
	if st.options.Solo {
		return
	}
	s := st.series[row.Series]
	if s == nil {
		s = &series{name: row.Series}
		st.series[row.Series] = s
	}
	held := !row.Status.Ended() && row.Held
	s.active = setMember(s.active, row.ID, func(id int64) int64 { return id }, !row.Status.Ended() && !held)
	s.held = setMember(s.held, heldRun{row.ID, row.SeriesLimit}, func(h heldRun) int64 { return h.id }, held)
	if row.Status.Ended() || held && len(s.held) == 1 {
		st.changedSeries = append(st.changedSeries, s)
	}
}

// setMember adds e to a slice that is sorted by id, or removes it.
func setMember[E any](sorted []E, e E, id func(E) int64, member bool) []E {
	i, found := slices.BinarySearchFunc(sorted, id(e), func(other E, target int64) int { return int(id(other) - target) })
	switch {
	case member && !found:
		return slices.Insert(sorted, i, e)
	case member || !found:
		return sorted
	case i == 0:
		return sorted[1:]
	}
	return slices.Delete(sorted, i, i+1)
}

func (st *state) releaseHeld() {
	s := st.changedSeries[0]
	st.changedSeries = st.changedSeries[1:]
	for len(s.held) > 0 && len(s.active) < s.held[0].limit {
		row := st.row(s.held[0].id)
		if row == nil {
			s.held = s.held[1:]
			continue
		}
		st.release(row)
	}
	if s.unfinished() == 0 && st.series[s.name] == s {
		delete(st.series, s.name)
	}
	st.feedStalledSchedules(s.name)
}

// release lets a held run into its lane.
func (st *state) release(row *store.Run) {
	row.Held = false
	st.save(row)
	st.enqueue(row)
}
