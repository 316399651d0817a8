package files_test

import (
	"fmt"
	"log"

	"github.com/workflowd/workflowd/files"
	"github.com/workflowd/workflowd/registry"
)

// A scheduler embeds its registry: pass its Registry field.
func ExampleWorkflows() {
	r := registry.New()
	if err := files.Workflows(r, "testdata/workflows"); err != nil {
		log.Fatal(err)
	}
	for _, j := range r.Workflow("nightly").Jobs {
		fmt.Println(j.Name, "needs", j.Needs)
	}
	// Output:
	// extract needs []
	// report needs [extract]
}

func ExampleConfig() {
	c, err := files.Config("testdata/config.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Pools["source"].Slots, c.Retention)
	// Output: 4 2160h0m0s
}
