package cron_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/internal/rules/cron"
)

type parser func(string) (*cron.Expression, error)

var quartz, crontab parser = cron.ParseQuartz, cron.ParseCrontab

// newYear is a Friday.
var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func TestMatchesAndWords(t *testing.T) {
	for _, c := range []struct {
		parse             parser
		text, next, words string
	}{
		{quartz, "0 0 2 ? * 2-6", "01-01 02:00, 01-04 02:00, 01-05 02:00", "at 02:00 on Monday to Friday"},
		{crontab, "0 2 * * 1-5", "01-01 02:00, 01-04 02:00, 01-05 02:00", "at 02:00 on Monday to Friday"},
		{crontab, "0 2 * * 7", "01-03 02:00, 01-10 02:00", "at 02:00 on Sunday"},
		{crontab, "0 2 ? * 0", "01-03 02:00, 01-10 02:00", "at 02:00 on Sunday"},
		{crontab, "0 2 * * 5-7", "01-01 02:00, 01-02 02:00, 01-03 02:00, 01-08 02:00", "at 02:00 on Sunday, Friday and Saturday"},
		{crontab, "0 2 * * mon-sun", "01-01 02:00, 01-02 02:00", "at 02:00 every day"},
		{crontab, "0 2 * * 1/2", "01-01 02:00, 01-04 02:00", "at 02:00 on Monday, Wednesday and Friday"},
		{crontab, "0\t2 * February,Sept Tuesday\r\n", "02-02 02:00", "at 02:00 on Tuesday in February and September"},
		{crontab, "0 2 6-7 * MON", "01-04 02:00, 01-06 02:00, 01-07 02:00, 01-11 02:00",
			"at 02:00 on days 6 and 7 of the month and also on every Monday"},
		{crontab, "0 2 1-31 * MON", "01-01 02:00, 01-02 02:00", "at 02:00 every day"},
		{crontab, "0 2 */10 * MON", "01-11 02:00, 02-01 02:00", "at 02:00 on days 1, 11, 21 and 31 of the month (only on Monday)"},
		{crontab, "*/15 9-17 * * *", "01-01 09:00, 01-01 09:15", "every 15 minutes of hours 9 to 17"},
		{crontab, "5 */2 * * *", "01-01 00:05, 01-01 02:05", "at minute 5 of every 2nd hour"},
		{crontab, "*/45 * * * *", "01-01 00:00, 01-01 00:45, 01-01 01:00", "at minutes 0 and 45 of every hour"},
		{crontab, "* * * * *", "01-01 00:00, 01-01 00:01", "every minute"},
		{crontab, "@hourly", "01-01 00:00, 01-01 01:00", "at minute 0 of every hour"},
		{crontab, "@Daily", "01-01 00:00, 01-02 00:00", "at 00:00 every day"},
		{crontab, "@weekly", "01-03 00:00, 01-10 00:00", "at 00:00 on Sunday"},
		{crontab, "@monthly", "01-01 00:00, 02-01 00:00", "at 00:00 on day 1 of the month"},
		{crontab, "@yearly", "01-01 00:00, 01-01 00:00", "at 00:00 on day 1 of the month in January"},
		{quartz, "*/5 * * * * ?", "01-01 00:00", "every 5 seconds"},
		{quartz, "30 0 6,18 L * ?", "01-31 06:00", "at 06:00:30 and 18:00:30 on the last day of the month"},
		{quartz, "0 0 9 LW * ?", "01-29 09:00", "at 09:00 on the last weekday of the month"},
		{quartz, "0 0 9 L-2W * ?", "01-29 09:00", "at 09:00 on the weekday nearest the 2nd day before the last of the month"},
		{quartz, "0 0 9 ? * 6L 2027/2", "01-29 09:00", "at 09:00 on the last Friday of the month in every 2nd year from 2027"},
		{quartz, "0 0 9 ? * MON#2 2027,2030", "01-11 09:00", "at 09:00 on the second Monday of the month in 2027 and 2030"},

		// Quartz drops the step of the first two, and fires the third on 30 April.
		{quartz, "0 0 9 ? * MON-FRI/2", "01-01 09:00, 01-04 09:00, 01-06 09:00", "at 09:00 on Monday, Wednesday and Friday"},
		{quartz, "0 0 9 1 JAN/6 ?", "01-01 09:00, 07-01 09:00", "at 09:00 on day 1 of the month in January and July"},
		{quartz, "0 0 9 31W * ?", "01-29 09:00, 03-31 09:00, 05-31 09:00", "at 09:00 on the weekday nearest day 31 of the month"},
	} {
		e, err := c.parse(c.text)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
			continue
		}
		var got []string
		from := newYear
		for range strings.SplitSeq(c.next, ",") {
			match, _ := e.Next(from)
			got, from = append(got, match.Format("01-02 15:04")), match.Add(1)
		}
		if next := strings.Join(got, ", "); next != c.next {
			t.Errorf("%q matches %s; want %s", c.text, next, c.next)
		}
		if words := e.Describe(); words != c.words {
			t.Errorf("%q is %q; want %q", c.text, words, c.words)
		}
	}
}

func TestRarestDate(t *testing.T) {
	e, err := crontab("0 0 29 2 */7")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := e.Next(time.Date(2088, 3, 1, 0, 0, 0, 0, time.UTC)); got.Format(time.DateOnly) != "2128-02-29" {
		t.Errorf("got %s; want 2128-02-29", got)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		parse      parser
		text, want string
	}{
		{crontab, "0 0 2 ? * 2-6", "under quartz:"},
		{crontab, "0 0 2 * * MON", "under quartz:"},
		{crontab, "0 0 2 * * ? 2027", "under quartz:"},
		{crontab, "0 2 L * *", `day-of-month field "L": the letters L and W are Quartz forms`},
		{crontab, "0 2 * * MON#1", `day-of-week field "MON#1": the marks L and # are Quartz forms`},
		{crontab, "0 2 * * 8", `day-of-week field "8": 8 is not between 0 and 7`},
		{crontab, "0 2 * * * /usr/bin/backup --all", `keep only "0 2 * * *", and put the command`},
		{crontab, "0 2 * * * root backup", `keep only "0 2 * * *"`},
		{crontab, "@daily ./backup.sh", `keep only "@daily"`},
		{crontab, "CRON_TZ=Asia/Tokyo 0 2 * * *", "under timezone:"},
		{crontab, "@reboot", "names no time"},
		{crontab, "@every 5m", "under every:"},
		{crontab, "@dayly", "not one of @yearly"},
		{crontab, "0 2 * *", "has 4"},
		{crontab, " ", "empty"},
		{quartz, "0 2 * * 1-5", "under cron:"},
		{quartz, "@daily", "under cron:"},
		{quartz, "0 2 * * * /usr/bin/backup", `write cron: "0 2 * * *"`},
		{quartz, "0 0 2 * * ? 2027 x", "has 8"},
		{quartz, "0/0 0 2 * * ?", `second field "0/0": the step`},
		{quartz, "0 0/90 * * * ?", "use every:"},
		{quartz, "0 0 9, 17 * * ?", `hour field "9,": the list has an empty entry`},
		{quartz, "0 0 2 ? * 0", "1 is Sunday"},
		{quartz, "0 0 2 ? * XYZ", `day-of-week field "XYZ"`},
		{quartz, "0 0 2 * * MON", `day-of-month field "*": one of the two day fields must be ?`},
		{quartz, "0 0 2 1,L * ?", "one day only"},
		{quartz, "0 0 2 1W,15W * ?", "one day only"},
		{quartz, "0 0 2 ? * 2#1,2#3", "one day only"},
		{quartz, "0 0 2 * * ? 27", `year field "27": 27 is not between 1970 and 2999`},
		{quartz, strings.Repeat("1,", 3000) + "1 0 2 * * ?", "limit of 4096 bytes"},
	} {
		if _, err := c.parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.50q: %v; want an error with %q", c.text, err, c.want)
		}
	}
}

func TestNotes(t *testing.T) {
	for _, c := range []struct {
		parse      parser
		text, want string
	}{
		{crontab, "0 2 1-7 * MON", "either matches: on days 1 to 7 of the month and also on every Monday; " +
			`for the first Monday of the month write quartz: "0 0 2 ? * MON#1"`},
		{crontab, "*/30 9-17 15-21 jan 5", `third Friday of the month write quartz: "0 0,30 9-17 ? 1 FRI#3"`},
		{crontab, "*/90 * * * *", "only its first value"},
		{crontab, "0 0 30 2 *", "never fires"},
		{quartz, "0 0 0 L-30 2 ?", "never fires"},
		{quartz, "0 0 0 ? * L", "every Saturday"},
		{crontab, "0 2 * * MON", ""},
	} {
		e, err := c.parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(e.Notes(), "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%q has the notes %q; want %q", c.text, got, c.want)
		}
	}
}

func TestNumberedWeekdaysAreGivenBothReadings(t *testing.T) {
	suggested := regexp.MustCompile(`write quartz: "([^"]*)"`)
	for _, c := range []struct {
		parse   parser
		text    string
		refused bool
		want    []string
	}{
		{quartz, "0 0 9 * * 1-5", true, []string{"0 0 9 ? * MON-FRI", "0 0 9 ? * SUN-THU"}},
		{quartz, "0 0 9 * * 6,7 2027", true, []string{"0 0 9 ? * SUN,SAT 2027", "0 0 9 ? * FRI,SAT 2027"}},
		{quartz, "0 0 9 * * 5L", true, []string{"0 0 9 ? * FRIL", "0 0 9 ? * THUL"}},
		{quartz, "0 0 9 * * */2", true, []string{"0 0 9 ? * SUN,MON,WED,FRI", "0 0 9 ? * SUN,TUE,THU,SAT"}},
		{quartz, "0 0 9 1-7 * 1", true, []string{"0 0 9 ? * MON", "0 0 9 ? * SUN"}},
		{quartz, "0 0 9 * * 0", true, []string{"0 0 9 ? * SUN"}},
		{quartz, "0 0 9 ? * 0-4", true, []string{"0 0 9 ? * SUN-THU"}},
		{quartz, "0 9 ? * 2-6", true, []string{"0 0 9 ? * TUE-SAT", "0 0 9 ? * MON-FRI"}},
		{crontab, "0 0 9 * * 1-5", true, []string{"0 0 9 ? * MON-FRI", "0 0 9 ? * SUN-THU"}},
		{crontab, "0 9 * * 1#2", true, []string{"0 0 9 ? * MON#2", "0 0 9 ? * SUN#2"}},
		{crontab, "0 9 * * 0L", true, []string{"0 0 9 ? * SUNL"}},
		{quartz, "0 0 9 * * MON-FRI", true, nil},
		{quartz, "0 0 25 * * 1-5", true, nil},
		{quartz, "0 0 9 ? * 1-5", false, []string{"0 0 9 ? * MON-FRI", "0 0 9 ? * SUN-THU"}},
		{crontab, "0 9 ? * 2-6", false, []string{"0 0 9 ? * TUE-SAT", "0 0 9 ? * MON-FRI"}},
		{quartz, "0 0 9 ? * 2-6", false, nil},
		{quartz, "0 0 9 ? * 1-7", false, nil},
		{crontab, "0 9 * * 2-6", false, nil},
	} {
		e, err := c.parse(c.text)
		said := fmt.Sprint(err)
		if err == nil {
			said = strings.Join(e.Notes(), "\n")
		}
		var got []string
		for _, m := range suggested.FindAllStringSubmatch(said, -1) {
			got = append(got, m[1])
		}
		if (err != nil) != c.refused || !slices.Equal(got, c.want) {
			t.Errorf("%q: %s; want %q", c.text, said, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0 0 2 ? * 2-6", "5/20 58-2 * L-3W NOV-FEB ? 2028/3", "0 0 0 ? 2 SUN#5", "0 2 1-7 * MON", "@daily x"} {
		f.Add(seed, uint32(newYear.Unix()))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		from := time.Unix(int64(seconds), 0)
		for _, parse := range []parser{quartz, crontab} {
			e, err := parse(text)
			if err != nil {
				continue
			}
			if e.Describe() == "" {
				t.Errorf("no description; notes: %q", e.Notes())
			}
			match, ok := e.Next(from)
			if again, _ := e.Next(match); ok && (match.Before(from) || !again.Equal(match)) {
				t.Errorf("from %s it matches %s, and from there %s", from, match, again)
			}
		}
	})
}
