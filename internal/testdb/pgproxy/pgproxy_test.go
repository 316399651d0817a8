package pgproxy_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/internal/testdb/pgproxy"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, db string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), db)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// start returns a proxy, a connection through it, and one that goes round it.
func start(t *testing.T, roundTrip time.Duration) (p *pgproxy.Proxy, far, near *pgx.Conn) {
	t.Helper()
	db := testdb.Postgres(t)
	p, err := pgproxy.Start(db, roundTrip)
	must(t, err)
	t.Cleanup(p.Close)
	return p, connect(t, p.URL()), connect(t, db)
}

// send makes one request of all the statements.
func send(ctx context.Context, conn *pgx.Conn, statements ...string) error {
	batch := &pgx.Batch{}
	for _, statement := range statements {
		batch.Queue(statement)
	}
	return conn.SendBatch(ctx, batch).Close()
}

func TestARoundTripTakesTheSetTime(t *testing.T) {
	const roundTrip = 5 * time.Millisecond
	_, far, _ := start(t, roundTrip)
	times := make([]time.Duration, 100)
	for i := range times {
		began := time.Now()
		must(t, far.Ping(t.Context()))
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	t.Logf("least %v, median %v", times[0], times[len(times)/2])
	// A busy machine can make any but the quickest late.
	if times[0] < roundTrip || times[0] > roundTrip*6/5 {
		t.Errorf("the quickest round trip took %v, want %v", times[0], roundTrip)
	}
}

func TestLargeMessagesArriveWhole(t *testing.T) {
	p, far, _ := start(t, time.Millisecond)
	sent, got := strings.Repeat("0123456789", 500_000), ""
	must(t, send(t.Context(), far, "BEGIN"))
	must(t, far.QueryRow(t.Context(), "SELECT $1::text", sent).Scan(&got))
	if got != sent || !p.InTransaction() {
		t.Errorf("got %d bytes of %d; in a transaction: %v", len(got), len(sent), p.InTransaction())
	}
	if must(t, send(t.Context(), far, "COMMIT")); p.InTransaction() {
		t.Error("the transaction is open after its commit")
	}
}

func TestAPipelineIsOneRoundTrip(t *testing.T) {
	p, far, _ := start(t, time.Millisecond)
	connect(t, p.URL())
	pipeline := []string{"BEGIN", "SELECT 1", "SELECT 2", "COMMIT"}
	must(t, send(t.Context(), far, pipeline...)) // This prepares them.
	want := p.RoundTrips()
	for range 3 {
		must(t, send(t.Context(), far, pipeline...))
	}
	if want[0] += 3; !slices.Equal(p.RoundTrips(), want) {
		t.Errorf("the round trips are %v, want %v", p.RoundTrips(), want)
	}
}

func TestAFrozenClientKeepsItsLocks(t *testing.T) {
	const write = "UPDATE counter SET n = n + 1"
	for name, c := range map[string]struct {
		moment   pgproxy.Moment
		requests [][]string
	}{
		"between requests":          {pgproxy.BetweenRequests, [][]string{{"BEGIN", write}, {"COMMIT"}}},
		"before a commit":           {pgproxy.BeforeCommit, [][]string{{"BEGIN", write, "COMMIT", "SELECT 1"}}},
		"before an implicit commit": {pgproxy.BeforeCommit, [][]string{{write}}},
	} {
		t.Run(name, func(t *testing.T) {
			p, far, near := start(t, time.Millisecond)
			must(t, send(t.Context(), near, "CREATE TABLE counter AS SELECT 0 AS n"))
			transact := func() (err error) {
				for _, request := range c.requests {
					if err == nil {
						err = send(t.Context(), far, request...)
					}
				}
				return err
			}
			must(t, transact()) // This prepares the statements.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			ended := make(chan error)
			go func() {
				var err error
				for err == nil && ctx.Err() == nil {
					err = transact()
				}
				ended <- err
			}()
			if !p.FreezeAt(ctx, c.moment) {
				t.Fatal("the moment never came")
			}
			// An earlier transaction's lock would not last for ten looks in a row.
			for inARow := 0; inARow < 10; time.Sleep(5 * time.Millisecond) {
				var free int
				must(t, near.QueryRow(ctx, "SELECT count(*) FROM (SELECT FROM counter FOR UPDATE SKIP LOCKED) c").Scan(&free))
				if inARow++; free > 0 {
					inARow = 0
				}
			}
			cancel()
			p.Thaw()
			must(t, <-ended)
		})
	}
}

func TestAMomentThatNeverComesFreezesNothing(t *testing.T) {
	p, far, _ := start(t, time.Millisecond)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	frozen := make(chan bool)
	go func() { frozen <- p.FreezeAt(ctx, pgproxy.BetweenRequests) }()
	for ctx.Err() == nil {
		must(t, send(t.Context(), far, "BEGIN", "SELECT 1", "COMMIT"))
	}
	if <-frozen {
		t.Error("a client that sends whole transactions was frozen between requests")
	}
}
