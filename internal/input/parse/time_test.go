package parse_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/workflowd/workflowd/internal/input/parse"
)

func TestTime(t *testing.T) {
	const york, berlin = "America/New_York", "Europe/Berlin"
	for _, c := range []struct {
		zone, want string
		isDate     bool
		texts      []string
	}{
		{york, "2027-01-18T00:00:00-05:00", true, []string{"2027-01-18", " 2027/1/18\r\n", "2027.01.18", "20270118",
			"18 Jan 2027", "18-jan-2027", "Jan 18, 2027", "January 18th, 2027", "18.01.2027", "1/18/2027"}},
		{york, "2027-01-18T21:00:00-05:00", false, []string{"2027-01-18T21:00:00", "2027-01-18 21:00", "2027-01-18t21:00",
			"Jan 18, 2027, 9pm", "18 January 2027 at 9:00\u202fPM"}},
		{york, "2027-01-18T09:30:00Z", false, []string{"2027-01-18T09:30:00Z", "2027-01-18 9:30z", "2027-01-18 09:30 UTC"}},
		{york, "2027-01-18T09:30:00+01:00", false, []string{"2027-01-18T09:30+01:00", "2027-01-18 09:30:00 +0100", "2027-01-18 09:30:00+01"}},
		{york, "2027-01-18T09:30:00.000123Z", false, []string{"2027-01-18T09:30:00.000123Z"}},
		{"UTC", "2027-08-01T00:00:00Z", true, []string{"1st August 2027"}},
		{"UTC", "2027-02-02T00:00:00Z", true, []string{"02/02/2027"}},
		{york, "2027-03-14T03:30:00-04:00", false, []string{"2027-03-14 02:30", "2027-03-14 03:30"}},
		{york, "2027-11-07T01:30:00-04:00", false, []string{"2027-11-07 01:30"}},
		{berlin, "2027-03-28T03:30:00+02:00", false, []string{"2027-03-28 02:30"}},
		{berlin, "2027-10-31T02:30:00+02:00", false, []string{"2027-10-31 02:30"}},
		{"America/Santiago", "2027-09-05T01:00:00-03:00", true, []string{"2027-09-05"}},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range c.texts {
			got, err := parse.Time(text, zone)
			if err != nil || got.Format(time.RFC3339Nano) != c.want {
				t.Errorf("Time(%q) = %v, %v; want %s", text, got, err, c.want)
			}
			if parse.IsDate(text) != c.isDate {
				t.Errorf("IsDate(%q) = %v", text, !c.isDate)
			}
		}
	}
}

func TestTimeRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"01/02/2027":             "ambiguous; write 2027-01-02 or 2027-02-01",
		"01/02/2027 09:30":       "ambiguous",
		"2027-02-30":             "a date that exists",
		"01/02/27":               "as in 2027-01-18",
		"2027-01-18 09:30 IST":   "as in 2027-01-18",
		"09:30":                  "as in 2027-01-18",
		"":                       "as in 2027-01-18",
		"2027-01-18 25:00":       "no time of day 25:00",
		"2027-01-18 09:30+99:00": "no offset +99:00",
	} {
		if _, err := parse.Time(text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Time(%q): %v; want an error with %q", text, err, want)
		}
	}
}
