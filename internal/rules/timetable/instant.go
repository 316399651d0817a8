package timetable

import (
	"math"
	"time"
)

// instant is real time, in microseconds since 1970 began in UTC.
type instant int64

// reading is what a zone's clocks show, in microseconds since they showed the
// start of 1970. An instant has one reading; a reading has no instant, one or two.
type reading int64

// date is a day on the calendar, counted from 1 January 1970.
type date int64

const (
	second = 1_000_000
	day    = 24 * 60 * 60 * second

	// never is the result of a search that finds nothing. It is later than any
	// instant or reading, so the earlier of two results is their min.
	never = math.MaxInt64
)

// RFC 3339 can write no year outside these, in any zone.
var (
	startOfTime = instant(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	endOfTime   = instant(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMicro())
)

func instantOf(t time.Time) instant {
	switch {
	case t.Unix() < int64(startOfTime/second):
		return startOfTime
	case t.Unix() > int64(endOfTime/second):
		return endOfTime + 1
	}
	return instant(t.UnixMicro())
}

func (i instant) time() time.Time { return time.UnixMicro(int64(i)).UTC() }
func (r reading) time() time.Time { return instant(r).time() }

// clock returns the time since midnight.
func (r reading) clock() reading { return (r%day + day) % day }
func (r reading) date() date     { return date((r - r.clock()) / day) }

func (d date) midnight() reading { return reading(d) * day }
