package wide

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
	"github.com/workflowd/workflowd/bench/stores"
)

// seed runs a workflow once, and copies that run by SQL until there are so many results.
func (s *site) seed(workflow string, results int) {
	n := s.serve()
	n.runs(workflow, 1)()
	n.stop(syscall.SIGTERM)
	perRun := s.count("results")
	runs, batch := results/perRun, 100_000/perRun
	for first := 2; first <= runs; first += batch {
		s.copyFirstRun("runs", "id", first, min(runs, first+batch-1))
		s.copyFirstRun("results", "run_id", first, min(runs, first+batch-1))
	}
	s.exec("UPDATE engine SET last_run_id = (SELECT max(id) FROM runs)")
	if stores.IsPostgres(s.db) {
		// What autovacuum and the checkpointer would long since have done.
		s.exec("VACUUM ANALYZE")
		s.exec("CHECKPOINT")
	}
	expect("seeded results", s.count("results"), max(1, runs)*perRun)
}

// copyFirstRun gives the runs from first to last the rows that run 1 has in a table.
func (s *site) copyFirstRun(table, idColumn string, first, last int) {
	rows := must(s.sql.QueryContext(s.ctx, "SELECT * FROM "+table+" LIMIT 0"))
	columns := slices.Clone(must(rows.Columns()))
	check(errors.Join(rows.Err(), rows.Close()))
	columns[slices.Index(columns, idColumn)] = "copies.n"
	s.exec(fmt.Sprintf(`WITH RECURSIVE copies (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM copies WHERE n < %d)
		INSERT INTO %s SELECT %s FROM copies CROSS JOIN %[3]s WHERE %[5]s = 1 ORDER BY n`, first, last, table, strings.Join(columns, ", "), idColumn))
}

func history(r *rig) {
	empty, old, results, runs, width := r.site(), r.site(), r.size(10_000_000), r.size(3000), r.size(50_000)
	for _, s := range []*site{empty, old} {
		s.workflow("small", jobs(shape.Layered(20, 5), noop))
		s.workflow("fan", jobs(shape.Fan(width), noop))
	}
	old.seed("small", results)
	a, b := empty.serve(), old.serve()
	r.took("start-up with "+count(results)+" results", b.startUp, noTarget)
	t := medians(a.runs("small", runs), b.runs("small", runs), a.runs("fan", 1), b.runs("fan", 1))
	r.figure(count(runs)+" runs of 20 jobs", t[0].Seconds()/t[1].Seconds(), "× a new database's rate", report.AtLeast(0.8))
	r.figure("a fan-out of "+count(width), t[2].Seconds()/t[3].Seconds(), "× a new database's rate", report.AtLeast(0.8))
}

func lists(r *rig) {
	s, results := r.site(), r.size(1_000_000)
	s.workflow("small", jobs(shape.Layered(10, 3), noop))
	s.seed("small", results)
	s.workflow("yearly", "schedule: {cron: '0 0 1 1 *'}\n"+sideBySide(1, noop))
	n := s.serve()
	n.remote("backfill", "yearly", "--from", "2020-01-01", "--to", "2021-01-01")
	s.finish()
	paths := append(n.readingRoutes(), "/api/v1/runs?workflow=small", "/api/v1/runs?status=failed",
		"/api/v1/runs?workflow=small&status=failed", "/api/v1/runs?before=100")
	fill := strings.NewReplacer("={name}", "=j0", "{name}", "small", "{id}", "1", "{backfill}", "1", "{job}", "j0", "{attempt}", "1", "{text}", "x", "{action}", "retry")
	for _, path := range paths {
		get := func() { check(n.call(http.MethodGet, fill.Replace(path), io.Discard)) }
		// The worst, since a median would time only a cache.
		r.took("`"+path+"`, the worst of 3", max(timed(get), timed(get), timed(get)), report.AtMost(50))
	}
}

// readingRoutes asks the daemon for its GET routes, other than the endless streams.
// A query that one requires has its name in braces for a value.
func (n *node) readingRoutes() (paths []string) {
	var text bytes.Buffer
	check(n.call(http.MethodGet, "/api/v1/openapi.json", &text))
	var spec struct {
		Paths map[string]struct {
			Get *struct {
				Parameters []struct {
					Name, In string
					Required bool
				}
				Responses json.RawMessage
			}
		}
	}
	check(json.Unmarshal(text.Bytes(), &spec))
	for _, path := range slices.Sorted(maps.Keys(spec.Paths)) {
		get := spec.Paths[path].Get
		if get == nil || bytes.Contains(get.Responses, []byte("text/event-stream")) {
			continue
		}
		separator := "?"
		for _, p := range get.Parameters {
			if p.In == "query" && p.Required {
				path, separator = path+separator+p.Name+"={"+p.Name+"}", "&"
			}
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		check(errors.New("the OpenAPI document has no GET routes"))
	}
	return paths
}
