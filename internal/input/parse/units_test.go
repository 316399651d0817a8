package parse_test

import (
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/input/parse"
)

func checkParser[T comparable](t *testing.T, read func(string) (T, error), accepted map[string]T, refused map[string]string) {
	t.Helper()
	for text, want := range accepted {
		if got, err := read(text); err != nil || got != want {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range refused {
		if got, err := read(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q = %v, %v; want an error with %q", text, got, err, cause)
		}
	}
}

func TestDuration(t *testing.T) {
	checkParser(t, parse.Duration, map[string]time.Duration{
		"0": 0, "0s": 0, "90s": 90 * time.Second, "250ms": 250 * time.Millisecond, "3µs": 3 * time.Microsecond,
		"1h30m": 90 * time.Minute, " 1H  30M ": 90 * time.Minute, "1.5h": 90 * time.Minute, ".5d": 12 * time.Hour,
		"2d": 48 * time.Hour, "1w": 168 * time.Hour, "1 hour, 5 mins and 2 sec": 3902 * time.Second,
		"5\u00a0minutes": 5 * time.Minute,
	}, map[string]string{
		"30": "write 30s for seconds", "1.5": "no unit", "": "not a duration", "1h30": "not a duration", "1,5h": "not a duration",
		"01:30": "not a duration", "-1s": "negative", "1 fortnight": `unknown unit "fortnight"`,
		"20000w": "292 years", "15000w 15000w": "292 years", "99999999999999999999s": "292 years",
	})
}

func TestBytes(t *testing.T) {
	checkParser(t, parse.Bytes, map[string]int64{
		"0": 0, "1024": 1024, "2GiB": 2 << 30, "2gi": 2 << 30, "1.5 GB": 1_500_000_000, "512M": 512_000_000,
	}, map[string]string{
		"1,5GB": "ambiguous", "-1GB": "not a size", "": "not a size", "lots": "not a size", "9EiB": "not a size",
	})
}

func TestRate(t *testing.T) {
	checkParser(t, parse.Rate, map[string]config.Rate{
		"10/s": {Starts: 10, Per: time.Second}, "100 / MIN": {Starts: 100, Per: time.Minute},
		"5/10s": {Starts: 5, Per: 10 * time.Second}, "3 per hour": {Starts: 3, Per: time.Hour},
	}, map[string]string{
		"10": "not a rate", "0/s": "not a rate", "-1/s": "not a rate", "0.5/s": "whole number", "1/0s": "not a rate", "1/10": "not a rate",
	})
}

func TestAmbiguousUnitsAreRefused(t *testing.T) {
	ambiguous := func(texts ...string) map[string]string {
		causes := map[string]string{}
		for _, text := range texts {
			causes[text] = "is ambiguous"
		}
		return causes
	}
	checkParser(t, parse.Duration, map[string]time.Duration{
		"1m": time.Minute, "1 Min": time.Minute, "1H30M": 90 * time.Minute, "5ms": 5 * time.Millisecond, "2D": 48 * time.Hour,
	}, ambiguous("1M", "6 M", "1.5M", "1M 2d", "2d 1M", "1mo", "3 Months", "1y", "1Y", "2 yrs", "1q", "5Ms", "5MS"))
	checkParser(t, parse.LongDuration, map[string]time.Duration{
		"6min": 6 * time.Minute, "1h30m": 90 * time.Minute, "90d": 90 * 24 * time.Hour,
	}, ambiguous("1m", "6m", " 18 m", "1M", "1y"))
	checkParser(t, parse.Rate, map[string]config.Rate{
		"10/m": {Starts: 10, Per: time.Minute}, "10 Per Day": {Starts: 10, Per: 24 * time.Hour},
	}, ambiguous("10/M", "10/6M", "10 per M", "10/month", "10/y", "10/Ms"))
	checkParser(t, parse.Bytes, map[string]int64{
		"512MB": 512e6, "512mb": 512e6, "512Mi": 512 << 20, "2G": 2e9,
	}, ambiguous("512m", "2g", "1.5 g", "512Mb", "1Gb", "512 Mib", "8Kb"))
}
