package auth

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startScheduler(t *testing.T, db string) *engine.Scheduler {
	t.Helper()
	s := must(engine.Open(t.Context(), engine.Options{DB: db, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() {
		if err := s.Shutdown(t.Context()); err != nil {
			t.Error(err)
		}
	})
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	return s
}

// keeperAt returns a keeper whose clock shows *now.
func keeperAt(s *engine.Scheduler, adminToken string, now *time.Time) *Keeper {
	k := NewKeeper(s, adminToken)
	k.now = func() time.Time { return *now }
	return k
}

func TestARevocationCountsHereAtOnceAndElsewhereSoon(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		s, now, ctx := startScheduler(t, db), time.Now(), t.Context()
		here, there := keeperAt(s, "admin token", &now), keeperAt(s, "admin token", &now)
		if _, err := here.Check(ctx, "guess"); !errors.Is(err, ErrRefused) {
			t.Errorf("a guess: %v", err)
		}
		secret := must(here.Create(ctx, Grant{Name: "ci", Role: Operator, Tenant: "sales"})).Secret
		id := must(here.Check(ctx, secret))
		if id != must(there.Check(ctx, secret)) || id.Name != "ci" || id.Role != Operator || id.Sees("") || !id.Sees("sales") {
			t.Errorf("the holder is %+v", id)
		}
		if _, err := here.Check(ctx, id.hash); !errors.Is(err, ErrRefused) {
			t.Errorf("what is stored serves as a token: %v", err)
		}
		must(here.Revoke(ctx, "ci"))
		if err := here.Recheck(ctx, id); !errors.Is(err, ErrRefused) {
			t.Errorf("here: %v", err)
		}
		now = now.Add(freshFor)
		if err := there.Recheck(ctx, id); !errors.Is(err, ErrRefused) {
			t.Errorf("there: %v", err)
		}
	})
}

func TestWithNoDatabaseOnlyKnownTokensPass(t *testing.T) {
	s, now, ctx := startScheduler(t, testdb.SQLite(t)), time.Now(), t.Context()
	warm, cold := keeperAt(s, "admin token", &now), keeperAt(s, "admin token", &now)
	secret := must(warm.Create(ctx, Grant{Name: "scraper"})).Secret
	must(warm.Check(ctx, secret))
	if err := s.Shutdown(ctx); err != nil {
		t.Fatal(err)
	}
	now = now.Add(time.Hour)
	must(warm.Check(ctx, secret))
	must(cold.Check(ctx, "admin token"))
	if _, err := cold.Check(ctx, secret); !errors.Is(err, engine.ErrUnavailable) {
		t.Errorf("a keeper that never read the tokens: %v", err)
	}
}

func TestAnEmptyAdminTokenAdmitsNobody(t *testing.T) {
	if _, err := NewKeeper(startScheduler(t, testdb.SQLite(t)), "").Check(t.Context(), ""); !errors.Is(err, ErrRefused) {
		t.Error(err)
	}
}

func TestASessionIsGoodOnlyAsItWasMade(t *testing.T) {
	const address = "localhost:8420"
	s, now, ctx := startScheduler(t, testdb.SQLite(t)), time.Now(), t.Context()
	k := keeperAt(s, "admin token", &now)
	session := k.NewSession(must(k.Check(ctx, must(k.Create(ctx, Grant{Name: "a.b"})).Secret)), address)
	refused := func(why string, k *Keeper, session, address string) {
		t.Helper()
		if id, err := k.CheckSession(ctx, session, address); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %+v, %v", why, id, err)
		}
	}
	id := must(keeperAt(s, "admin token", &now).CheckSession(ctx, session, address))
	if id.Name != "a.b" || id.Role != ReadOnly {
		t.Errorf("after a restart it is %+v", id)
	}
	refused("another port", k, session, "localhost:8421")
	refused("another admin token", keeperAt(s, "new token", &now), session, address)
	refused("no parts", k, "", address)
	for i, other := range []string{encoding.EncodeToString([]byte(adminName)), "99999999999", "NONCE", ""} {
		parts := strings.Split(session, ".")
		parts[i] = other
		refused("a changed part", k, strings.Join(parts, "."), address)
	}
	now = now.Add(SessionLife)
	refused("expired", k, session, address)
	if err := k.Recheck(ctx, id); !errors.Is(err, ErrRefused) {
		t.Errorf("a stream outlasts its session: %v", err)
	}
}
