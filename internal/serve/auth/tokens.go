package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Grant is what a named token is for.
type Grant struct {
	Name   string `json:"name" doc:"Recorded with all that the token does."`
	Role   Role   `json:"role,omitempty" enum:"read-only,operator" default:"read-only"`
	Tenant string `json:"tenant,omitempty" doc:"Confines the token to this tenant's workflows and runs."`
}

// Token is a named token.
type Token struct {
	Grant
	CreatedAt time.Time `json:"created_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	// Secret is set only in the answer to [Keeper.Create].
	Secret string `json:"token,omitempty" doc:"Shown once, when the token is made."`
}

// reservedNames are the other actors in runs.started_by and the audit table.
var reservedNames = []string{adminName, "schedule", "program"}

// newSecret has a prefix by which scanners can find a token that has leaked.
func newSecret() string { return "wfd_" + rand.Text() }

func (g *Grant) check() error {
	if err := job.CheckName(g.Name); err != nil {
		return refusal.Errorf(engine.ErrInvalid, "the token's name: %v", err)
	}
	if err := job.CheckName(g.Tenant); err != nil && g.Tenant != "" {
		return refusal.Errorf(engine.ErrInvalid, "the token's tenant: %v", err)
	}
	if slices.Contains(reservedNames, strings.ToLower(strings.TrimSpace(g.Name))) {
		return refusal.Errorf(engine.ErrInvalid, "the name %q has a meaning of its own in the audit trail; choose another", g.Name)
	}
	if g.Role != ReadOnly && g.Role != Operator {
		return refusal.Errorf(engine.ErrInvalid, "a token's role is %s or %s, not %q", ReadOnly, Operator, g.Role)
	}
	return nil
}

// Create makes a token, read-only unless the grant says otherwise. The name of a
// revoked token may be used again.
func (k *Keeper) Create(ctx context.Context, grant Grant) (Token, error) {
	if grant.Role == "" {
		grant.Role = ReadOnly
	}
	if err := grant.check(); err != nil {
		return Token{}, err
	}
	secret := newSecret()
	row := store.Token{Name: grant.Name, Hash: hashOf(secret), Role: string(grant.Role), Tenant: store.Text(grant.Tenant)}
	err := k.scheduler.Update(ctx, func(tx *store.Tx, now store.Time) error {
		if !tx.TryLock(store.Lock{Kind: store.LockToken, Name: grant.Name}) {
			return store.ErrBusy
		}
		if old := tx.Token(grant.Name); old != nil && old.RevokedAt == 0 {
			return refusal.Errorf(engine.ErrConflict, "there is already a token named %q; revoke it or choose another name", grant.Name)
		}
		row.CreatedAt = now
		put(tx, row, now, "create_token")
		return nil
	})
	if err != nil {
		return Token{}, err
	}
	k.changed("")
	token := publicToken(row)
	token.Secret = secret
	return token, nil
}

// Revoke ends a token, with its sessions and open streams. Doing so again changes nothing.
func (k *Keeper) Revoke(ctx context.Context, name string) (Token, error) {
	missing := refusal.Errorf(engine.ErrNotFound, "there is no token named %q", name)
	if job.CheckName(name) != nil {
		return Token{}, missing
	}
	var row *store.Token
	err := k.scheduler.Update(ctx, func(tx *store.Tx, now store.Time) error {
		if !tx.TryLock(store.Lock{Kind: store.LockToken, Name: name}) {
			return store.ErrBusy
		}
		if row = tx.Token(name); row == nil {
			return missing
		}
		if row.RevokedAt == 0 {
			row.RevokedAt = now
			put(tx, *row, now, "revoke_token")
		}
		return nil
	})
	if err != nil {
		return Token{}, err
	}
	k.changed(row.Hash)
	return publicToken(*row), nil
}

// put leaves the audit row without a tenant, so that a confined token learns of no other token.
func put(tx *store.Tx, row store.Token, now store.Time, action string) {
	detail := fmt.Sprintf("%s (%s)", row.Name, row.Role)
	if row.Tenant != "" {
		detail = fmt.Sprintf("%s (%s, tenant %s)", row.Name, row.Role, row.Tenant)
	}
	tx.PutToken(row)
	tx.AddAudit(store.Audit{At: now, Actor: adminName, Action: action, Detail: store.Text(detail)})
}

// List returns the named tokens, revoked or not, by name.
func (k *Keeper) List(ctx context.Context) ([]Token, error) {
	rows, err := k.scheduler.Reader().Tokens(ctx)
	tokens := make([]Token, len(rows))
	for i, row := range rows {
		tokens[i] = publicToken(row)
	}
	return tokens, err
}

func publicToken(row store.Token) Token {
	return Token{
		Grant:     Grant{Name: row.Name, Role: Role(row.Role), Tenant: string(row.Tenant)},
		CreatedAt: row.CreatedAt.Std(), RevokedAt: row.RevokedAt.Std(),
	}
}
