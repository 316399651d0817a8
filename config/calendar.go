package config

import "time"

// Calendar lists the times at which a schedule does not fire. They are read on
// the clock of the schedule's time zone.
type Calendar struct {
	// Exclude lists single days.
	Exclude []Date `json:"exclude,omitempty"`
	// Yearly lists days of every year; their Year is ignored.
	Yearly []Date `json:"yearly,omitempty"`
	// Weekdays lists days of every week.
	Weekdays []time.Weekday `json:"weekdays,omitempty"`
	// Daily lists spans of every day.
	Daily []DailyRange `json:"daily,omitempty"`
}

// Date is a day on the calendar.
type Date struct {
	Year  int        `json:"year,omitempty"`
	Month time.Month `json:"month"`
	Day   int        `json:"day"`
}

// DailyRange is the span from From up to but not including To, both measured on
// the clock from midnight. It passes midnight if To is the earlier.
type DailyRange struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
}
