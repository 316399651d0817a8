package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestEverySuccessIsInTheOpenAPIDocument(t *testing.T) {
	type document struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct{ Content map[string]json.RawMessage }
		}
	}
	bodies := map[string]string{
		"POST /workflows/{name}/runs":     `{"key": "k"}`,
		"POST /workflows/{name}/backfill": `{"from": "2020-01-01", "to": "2020-01-01"}`,
		"POST /tokens":                    `{"name": "new"}`,
	}
	onEach(t, func(t *testing.T, r *rig) {
		paths, ended := into[document](r.api("GET /openapi.json", "")).Paths, r.start("w")
		r.finish(ended)
		r.api("POST /tokens", `{"name": "reader"}`).want(http.StatusCreated)
		seen := map[string]bool{}
		for _, path := range slices.Sorted(maps.Keys(paths)) {
			for method, op := range paths[path] {
				route, run := strings.ToUpper(method)+" "+strings.TrimPrefix(path, Prefix), ended
				if method != "get" {
					run = r.start("w")
				}
				// The second request is a repeat, which may succeed in another way.
				for range 2 {
					response := r.open(adminToken, fill(strings.ToUpper(method)+" "+path, run, "w"), bodies[route])
					response.Body.Close()
					status := strconv.Itoa(response.StatusCode)
					if seen[route+" "+status] = true; response.StatusCode < http.StatusBadRequest && len(op.Responses[status].Content) == 0 {
						t.Errorf("%s answers %s, which the document lacks", route, status)
					}
				}
			}
		}
		if !seen["POST /workflows/{name}/runs 201"] || !seen["POST /workflows/{name}/runs 200"] {
			t.Errorf("a keyed start was not repeated: %v", seen)
		}
	}, gated("w", ""))
}

func TestParamsAreDescribedAndHeldToTheirTypes(t *testing.T) {
	w := quick("w")
	w.ParamList = []job.Param{
		{Name: "size", Type: job.IntegerParam, Choices: []string{"1", "2"}, Default: 2, Description: "How many"},
		{Name: "day", Type: job.DateParam},
	}
	onEach(t, func(_ *testing.T, r *rig) {
		r.api("GET /workflows/w", "").want(http.StatusOK,
			`"params":[{"name":"size","type":"integer","required":false,"default":2,"choices":[1,2],"description":"How many"},`+
				`{"name":"day","type":"date","required":true}]`)
		r.api("POST /workflows/w/runs", `{"params": {"size": 1.5, "day": 7}}`).want(http.StatusUnprocessableEntity, "an integer", "a date")
		for _, c := range []struct {
			day    string
			status int
		}{{"18 Jan 2027", http.StatusCreated}, {"2027-01-18", http.StatusOK}} {
			r.api("POST /workflows/w/runs", `{"key": "k", "params": {"day": "`+c.day+`"}}`).want(c.status, `"params":{"day":"2027-01-18","size":2}`)
		}
	}, w)
}
