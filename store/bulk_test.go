package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func TestRowsAreStoredAsGivenWhateverTheyShare(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		s, random := opened(t, db), rand.New(rand.NewPCG(1, 2))
		for id := int64(1); id <= 60; id++ {
			// In a batch, a column has one value, or one but for a row, or many.
			size, odd, chance := 1+random.IntN(150), random.IntN(150), []int{0, 0, 2}[random.IntN(3)]
			var want []*Result
			s.forms = nil // No column is taken to vary because it has before.
			transact(t, s, func(tx *Tx) {
				for i := range size {
					pick := func(column int64) int64 {
						if id%6 == column && (i == odd || random.IntN(4) < chance) {
							return (id + 1) % 3
						}
						return id % 3
					}
					r := Result{
						RunID: id, Job: fmt.Sprintf("j%03d", i), Status: job.Succeeded, FinishedAt: epoch, Attempts: int(pick(0)), Tolerated: pick(1) == 1,
						StartedAt: epoch * Time(pick(2)), ChildID: Ref(pick(3)), Error: []Text{"", "a", "b"}[pick(4)], Output: []JSON{nil, JSON("1"), JSON("2")}[pick(5)],
					}
					tx.AddResult("w", &r)
					want = append(want, &r)
				}
			})
			got, err := s.WholeResults(t.Context(), id)
			check(t, err)
			slices.SortFunc(got, func(a, b *Result) int { return cmp.Compare(a.Job, b.Job) })
			same(t, "the number of results", len(got), size)
			for i := range min(size, len(got)) {
				same(t, "a result", *got[i], *want[i])
			}
		}
	})
}

func TestOnlyTheNamedRowsAreDeletedWhateverTheyShare(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		const side = 7
		s := opened(t, db)
		for name, goes := range map[string]func(run, job int) bool{
			"one row":          func(run, job int) bool { return run == 2 && job == 3 },
			"jobs of one run":  func(run, _ int) bool { return run == 2 },
			"one job of runs":  func(_, job int) bool { return job == 3 },
			"nothing the same": func(run, job int) bool { return run == job },
		} {
			var doomed []*Task
			var want []string
			transact(t, s, func(tx *Tx) {
				for i := range side * side {
					task := &Task{RunID: int64(i / side), Job: fmt.Sprint("j", i%side), State: TaskPending}
					if tx.PutTask(task); goes(i/side, i%side) {
						doomed = append(doomed, task)
					} else {
						want = append(want, fmt.Sprintf("%d%s", task.RunID, task.Job))
					}
				}
			})
			s.forms = nil
			transact(t, s, func(tx *Tx) {
				for _, task := range doomed {
					tx.DeleteTask(task)
				}
			})
			same(t, name, values[string](t, s.Reader, "SELECT run_id || job FROM tasks ORDER BY run_id, job"), want)
		}
	})
}

func TestTheLastChangeOfARowInATransactionStands(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		s := opened(t, db)
		transact(t, s, func(tx *Tx) {
			for i, text := range []string{"first", "second", "last"} {
				at := epoch + Time(i)
				tx.PutParts([]Part{{Hash: "h", Part: 1, Text: JSON("{}")}}, at)
				tx.AddLog(LogChunk{RunID: 1, Job: "a", Attempt: 1, Data: []byte(text)})
				tx.PutPod(&Pod{Name: "p", Holds: JSON("{}"), LogSize: int64(i), UID: Text(text)}, nil)
				tx.MovePodLog("p", int64(10+i), LogCursor{})
			}
		})
		same(t, "the part's time", values[Time](t, s.Reader, "SELECT stored_at FROM definition_parts"), []Time{epoch + 2})
		same(t, "the log", values[string](t, s.Reader, "SELECT data FROM logs"), []string{"last"})
		same(t, "the pod", values[string](t, s.Reader, "SELECT uid || ' ' || log_size FROM pods"), []string{"last 12"})
	})
}
