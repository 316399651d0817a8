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
	switch {
	case t.calendar.step == 0:
		return t.sift(from, to, want, t.slots.next)
	case t.expression != nil:
		return t.sift(from, to, want, t.moved(to))
	}

	// The slots of an interval that stay are instants, but those that move are
	// readings. Either kind may have nothing to offer for ever, so both are
	// searched in a window that widens until one does.
	for width := instant(4 * day); from <= to; from, width = from+width, 2*width {
		edge := min(to, from+width-1)
		found := t.sift(from, edge, want, t.staying(edge))
		// Nothing fits before found if it is this close, which spares a dense
		// schedule from going through a long run of holidays for each fire.
		if found-t.slots.(interval).grain() >= from {
			edge = min(edge, found)
			found = min(found, t.sift(from, edge, want, t.moved(edge)))
		}
		if found != never {
			return found
		}
	}
	return never
}

// finder returns the first of some slots from the given instant on, or never.
type finder func(from instant) instant

// sift returns the first slot of next, between from and to, that meets the wanted
// fate. It steps over whole stretches that have the other.
func (t *Timetable) sift(from, to instant, want fate, next finder) instant {
	for slot := next(from); slot <= to; {
		era := t.zone.eraAt(slot)
		got, until := t.calendar.fateAt(era.reading(slot))
		if got == want {
			return slot
		}
		slot = next(min(era.instant(until), era.end))
	}
	return never
}

// staying finds the slots on business days. Past to, it may find any slot.
func (t *Timetable) staying(to instant) finder {
	return func(from instant) instant {
		slot := t.slots.next(from)
		for slot <= to {
			era := t.zone.eraAt(slot)
			d := era.reading(slot).date()
			if !t.calendar.excludesDate(d) {
				break
			}
			slot = t.slots.next(min(era.instant((d + 1).midnight()), era.end))
		}
		return slot
	}
}

// moved finds the slots on excluded days, at the times that they move to. For an
// expression it finds those that stay as well. Past to, it may find nothing.
func (t *Timetable) moved(to instant) finder {
	return func(from instant) instant {
		return t.zone.first(from, func(r reading) reading { return t.movedReading(r, reading(to+day)) })
	}
}

func (t *Timetable) movedReading(from, to reading) reading {
	c := t.calendar
	for target := c.businessDay(from.date(), +1); target.midnight() <= to; {
		earliest, least := max(from-target.midnight(), 0), reading(never)
		// The days that move to target are the excluded ones next to it.
		source := target
		if t.expression == nil {
			source -= c.step
		}
		for ; source == target || c.excludesDate(source); source -= c.step {
			r := t.slots.nextReading(source.midnight() + earliest)
			if r >= (source + 1).midnight() {
				continue
			}
			least = min(least, target.midnight()+r.clock())
			if t.expression != nil {
				break // It has the same times on each of its days.
			}
		}
		if least != never {
			return least
		}
		later := t.slots.nextReading(max(source, target+1).midnight())
		if later == never {
			break
		}
		target = c.businessDay(later.date(), c.step)
	}
	return never
}
