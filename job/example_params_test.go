package job_test

import (
	"fmt"
	"time"

	"github.com/workflowd/workflowd/job"
)

func ExampleParam() {
	type Params struct {
		Region string        `json:"region" choices:"eu,us" description:"Where to load from"`
		Day    string        `json:"day" param:"required"`
		Wait   time.Duration `json:"wait"`
	}
	w := job.NewWorkflow("load", Params{Region: "eu", Wait: time.Minute})
	w.ParamList = []job.Param{{Name: "day", Type: job.DateParam}}

	params, _ := w.ResolveParams(job.Values{"day": []byte(`"18 Jan 2027"`)})
	fmt.Println(string(params))
	_, err := w.ResolveParams(job.Values{"day": []byte(`"2027-01-18"`), "region": []byte(`"asia"`)})
	fmt.Println(err)
	// Output:
	// {"day":"2027-01-18","region":"eu","wait":"1m0s"}
	// param "region" of workflow "load" must be one of eu, us, not "asia"
}
