package configfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/rules/timetable"
	"github.com/workflowd/workflowd/job"
)

const everyKey = `
workers: 32
memory: 16GiB
max_queued_runs: 50_000
retention: 90d
x-small: &small {slots: 4}
pools:
  source: *small
  api: {<<: *small, Slots: 8, rate: 10/s}
  free:
tenants: {财务: {slots: 8, weight: 2, max_queued_runs: 1000}}
calendars:
  bank:
    exclude: [2027-01-18, 15 Feb 2027]
    yearly: [12-25, 02-29, 1 jan]
    weekdays: [sat, SUNDAY]
    daily: [22:00-06:00, 9:00 – 9:30:15, 23:00-24:00]
  quiet: {weekdays: Tues}
alerts: {webhook: "https://example.com/hook", headers: {X-Key: 007}}
`

func load(t *testing.T, content string) (config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(path)
	if err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), path+":", ""))
	}
	return c, err
}

func TestEveryKey(t *testing.T) {
	want := config.Config{
		Workers: 32, Memory: 16 << 30, MaxQueuedRuns: 50_000, Retention: 90 * 24 * time.Hour,
		Pools: map[string]config.Pool{
			"source": {Slots: 4}, "api": {Slots: 8, Rate: config.Rate{Starts: 10, Per: time.Second}}, "free": {},
		},
		Tenants: map[string]config.Tenant{"财务": {Slots: 8, Weight: 2, MaxQueuedRuns: 1000}},
		Calendars: map[string]config.Calendar{
			"bank": {
				Exclude:  []config.Date{{Year: 2027, Month: 1, Day: 18}, {Year: 2027, Month: 2, Day: 15}},
				Yearly:   []config.Date{{Month: 12, Day: 25}, {Month: 2, Day: 29}, {Month: 1, Day: 1}},
				Weekdays: []time.Weekday{time.Saturday, time.Sunday},
				Daily: []config.DailyRange{
					{From: 22 * time.Hour, To: 6 * time.Hour},
					{From: 9 * time.Hour, To: 9*time.Hour + 30*time.Minute + 15*time.Second},
					{From: 23 * time.Hour, To: 24 * time.Hour},
				},
			},
			"quiet": {Weekdays: []time.Weekday{time.Tuesday}},
		},
		Alerts: config.Alerts{Webhook: "https://example.com/hook", Headers: map[string]string{"X-Key": "007"}},
	}
	if got, err := load(t, everyKey); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestEmptyFileIsTheDefaults(t *testing.T) {
	for _, content := range []string{"", "\n", "# nothing yet\n", "---\n", "{}", "\ufeff", "workers:\npools:\n"} {
		if got, err := load(t, content); err != nil || !reflect.DeepEqual(got, config.Config{}) {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestMissingFile(t *testing.T) {
	if _, err := Load(filepath.Join(t.TempDir(), "none.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	_, err := load(t, `wrokers: 4
retention: 0
memory: 0GiB
pools:
  a: {slots: 0, rate: fast}
  b: 4
  "c[0]": {}
tenants: {t: {weight: -1}}
calendars:
  c:
    exclude: 2027-01-18 09:00
    yearly: [25-12]
    weekdays: [6]
    daily: [09:00-09:00, 9-5]
alerts:
  webhook: ftp://secret@example.com
  headers:
    Bad Name: secret
    Key: "secret\nmore"
    key: secret
`)
	want := `1: unknown key "wrokers" (did you mean "workers"?)
2: retention cannot be 0; leave it out to keep runs for ever
3: memory cannot be 0; leave it out to use the machine's memory
5: pool "a": slots must be 1 or more; leave it out for the default
5: pool "a": rate: "fast" is not a rate: write a whole number from 1 up and a span, as in 10/s, 100/min or 5/10s
6: pool "b" must be a mapping of keys to values, not "4"
7: pools: the name "c[0]" has [ or ], which only the items of for_each have
8: tenant "t": weight must be 1 or more; leave it out for the default
11: calendar "c": exclude: "2027-01-18 09:00" has a time of day, but only whole days can be listed here
12: calendar "c": yearly: "25-12" is not a day of the year; write the month and then the day, as in 12-25
13: calendar "c": weekdays: "6" is not a day of the week; list days by name, as in [sat, sun]
14: calendar "c": daily: "09:00-09:00" begins and ends at the same time; exclude whole days with weekdays
14: calendar "c": daily: "9-5" is not a span of the day such as 22:00-06:00
16: alerts.webhook must be an http or https URL
18: alerts.headers has a name that HTTP does not allow; write each header as Name: value
19: alerts.headers.Key must be one line of text
20: alerts.headers.key is repeated in another letter case`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	for _, content := range []string{"alerts: https://example.com/secret", "alerts: {headers: secret}", "alerts: {webhook: , headers: {A: secret}}"} {
		if _, err := load(t, content); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

// FuzzLoad checks that what loads is a config that the engine accepts.
func FuzzLoad(f *testing.F) {
	f.Add(everyKey)
	f.Add(`{"pools": {"a": {"rate": "5/10s"}}, "calendars": {"c": {"daily": "00:00-24:00"}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		c, err := load(t, content)
		if err != nil {
			return
		}
		if err := c.Validate(); err != nil {
			t.Error(err)
		}
		for name := range c.Calendars {
			if _, err := timetable.New(job.Schedule{Every: time.Hour, Calendar: name}, c.Calendars); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAConfigThatAliasesMakeHugeIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	days := "x-days: &days [" + strings.Repeat("sat, ", 100_000) + "]\n"
	if err := os.WriteFile(path, []byte(days+"calendars: {a: &a {weekdays: *days}, b: *a, c: *a}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "300,000 values") {
		t.Errorf("got %v", err)
	}
}
