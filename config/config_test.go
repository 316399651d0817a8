package config_test

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
)

func TestLimitsAndTheirDefaults(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for cpus, want := range map[int]int{1: 16, 8: 32} {
		runtime.GOMAXPROCS(cpus)
		if got := new(config.Config).WorkerLimit(); got != want {
			t.Errorf("%d CPUs give %d workers, want %d", cpus, got, want)
		}
	}
	set := config.Config{Workers: 1, MaxQueuedRuns: 2}
	if got := [3]int{new(config.Config).QueueLimit(), set.WorkerLimit(), set.QueueLimit()}; got != [3]int{100_000, 1, 2} {
		t.Errorf("the limits are %v", got)
	}
}

func TestValidate(t *testing.T) {
	valid := config.Config{
		Pools:  map[string]config.Pool{"open": {}, "api": {Slots: 8, Rate: config.Rate{Starts: 10, Per: time.Second}}},
		Alerts: config.Alerts{Webhook: "https://example.com/hook"},
	}
	if err := valid.Validate(); err != nil {
		t.Error(err)
	}
	for fault, c := range map[string]config.Config{
		"cannot be negative": {Retention: -1},
		`pool "slots"`:       {Pools: map[string]config.Pool{"slots": {Slots: -1}}},
		`pool "rate"`:        {Pools: map[string]config.Pool{"rate": {Rate: config.Rate{Starts: 1}}}},
		`tenant "t"`:         {Tenants: map[string]config.Tenant{"t": {Weight: -1}}},
		"http or https":      {Alerts: config.Alerts{Webhook: "ftp://example.com/hook"}},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("the error is %v, want one with %q", err, fault)
		}
	}
}

func TestAlertSecretsAreNeverShown(t *testing.T) {
	c := config.Config{Alerts: config.Alerts{Webhook: "example.com/s3cret", Headers: map[string]string{"Key": "s3cret"}}}
	encoded, _ := json.Marshal(c)
	if err := c.Validate(); err == nil || strings.Contains(err.Error()+string(encoded), "s3cret") {
		t.Errorf("got the error %v and the JSON %s", err, encoded)
	}
}
