package timetable

// patience is how far past its next slot a search goes before it takes the
// calendar to exclude every slot: a hundred years.
const patience = 36525 * day

// search returns the first slot between from and to, both included, that meets
// the wanted fate, taking moved slots at their new times.
func (t *Timetable) search(from, to instant, want fate) instant {
	if t.slots == nil || from > to || t.calendar != nil && t.calendar.shut && want == fires {
		return never
	}
	slot := t.slots.next(from)
	if t.calendar == nil {
		if slot > to {
			return never
		}
		return slot
	}
	to = min(to, min(slot, endOfTime)+patience)
	if t.calendar.step == 0 {
		return t.sift(slot, to, want, t.slots.next)
	}

	// Either the slots that stay or those that move may have nothing to offer for
	// ever, so both are searched in a window that widens until one does.
	for width := instant(4 * day); from <= to; from, width = from+width, 2*width {
		edge := min(to, from+width-1)
		found := t.sift(t.slots.next(from), edge, want, t.slots.next)
		if found-t.slots.grain() < from {
			return found
		}
		edge = min(edge, found)
		nextMoved := func(from instant) instant {
			return t.zone.first(from, func(r reading) reading { return t.movedReading(r, reading(edge+day)) })
		}
		if found = min(found, t.sift(nextMoved(from), edge, want, nextMoved)); found != never {
			return found
		}
	}
	return never
}

// sift goes from slot through those that next yields until one meets the wanted
// fate, stepping over whole stretches that have another.
func (t *Timetable) sift(slot, to instant, want fate, next func(from instant) instant) instant {
	for slot <= to {
		era := t.zone.eraAt(slot)
		got, until := t.calendar.fateAt(era.reading(slot))
		if got == want {
			return slot
		}
		slot = next(min(era.instant(until), era.end))
	}
	return never
}

// movedReading returns the least reading, from the given one on, that a slot on
// an excluded day moves to. It may return never for one that is later than to.
func (t *Timetable) movedReading(from, to reading) reading {
	c := t.calendar
	for target := from.date(); target.midnight() <= to; target++ {
		if c.excludesDate(target) {
			continue
		}
		// The days that move to target are the excluded ones next to it.
		earliest, least := max(from-target.midnight(), 0), reading(never)
		for source := target - c.step; c.excludesDate(source); source -= c.step {
			if r := t.slots.nextReading(source.midnight() + earliest); r < (source + 1).midnight() {
				least = min(least, target.midnight()+r.clock())
			}
		}
		if least != never {
			return least
		}
	}
	return never
}
