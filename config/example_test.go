package config_test

import (
	"fmt"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/job"
)

func ExampleConfig_Admit() {
	c := config.Config{Pools: map[string]config.Pool{"source": {Slots: 4}}, Memory: 16 << 30}
	w := &job.Workflow{Name: "nightly"}
	w.Add(job.Job{Name: "extract", Uses: job.Noop}, job.Pool("source"), job.Memory(16<<30))
	w.Add(job.Job{Name: "train", Uses: job.Noop}, job.Pool("gpu"), job.Memory(64<<30))
	fmt.Println(c.Admit(w))
	// Output:
	// job "train" names the pool "gpu", which is not in the config
	// job "train" declares 64 GiB of memory and could never fit the budget of 16 GiB
}
