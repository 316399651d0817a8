package auth

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"
)

// SessionLife is how long a browser stays signed in.
const SessionLife = 12 * time.Hour

// sessions signs what a browser holds in place of a token. A browser sends a
// cookie to every port of a host, so a session never holds the token, expires,
// is good only at the address it was made for, and cannot manage tokens.
//
// A session is "NAME.EXPIRY.NONCE.SIGNATURE". None is stored, so they outlast a
// restart and are good on each node that has the same admin token.
type sessions struct {
	key func() []byte

	mu sync.Mutex
	// ended has the expiry of each session that has signed out, by nonce.
	ended map[string]time.Time
}

var encoding = base64.RawURLEncoding

func (s *sessions) init(adminToken string) {
	s.ended = map[string]time.Time{}
	// The key is stretched because a person may have chosen the admin token, and
	// whoever holds a session can test guesses against its signature.
	s.key = sync.OnceValue(func() []byte {
		key, err := pbkdf2.Key(sha256.New, cmp.Or(adminToken, rand.Text()), []byte("workflowd sessions"), 100_000, sha256.Size)
		if err != nil {
			panic(err) // It refuses only a bad key length, salt length or hash.
		}
		return key
	})
}

// sign covers the token's hash, so a new token with an old name revives no session.
func (s *sessions) sign(claims, tokenHash, address string) string {
	mac := hmac.New(sha256.New, s.key())
	fmt.Fprintf(mac, "%s\n%s\n%s", claims, tokenHash, strings.ToLower(address))
	return claims + "." + encoding.EncodeToString(mac.Sum(nil))
}

func (s *sessions) stands(id Identity, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ended := s.ended[id.session]
	return !ended && now.Before(id.expires)
}

// NewSession returns a cookie's value that stands for a token's holder at one host and port.
func (k *Keeper) NewSession(id Identity, address string) string {
	claims := fmt.Sprintf("%s.%d.%s", encoding.EncodeToString([]byte(id.Name)), k.now().Add(SessionLife).Unix(), rand.Text())
	return k.sessions.sign(claims, id.hash, address)
}

// CheckSession is [Keeper.Check] for a session. The admin's session is an operator.
func (k *Keeper) CheckSession(ctx context.Context, session, address string) (Identity, error) {
	parts := strings.SplitN(session, ".", 4)
	if len(parts) != 4 {
		return Identity{}, ErrRefused
	}
	id, err := k.named(ctx, parts[0])
	if err != nil {
		return Identity{}, err
	}
	if !hmac.Equal([]byte(session), []byte(k.sessions.sign(strings.Join(parts[:3], "."), id.hash, address))) {
		return Identity{}, ErrRefused
	}
	expiry, _ := strconv.ParseInt(parts[1], 10, 64) // It is signed, so NewSession wrote it.
	if id.session, id.expires = parts[2], time.Unix(expiry, 0); !k.sessions.stands(id, k.now()) {
		return Identity{}, ErrRefused
	}
	if id.Role == Admin {
		id.Role = Operator
	}
	return id, nil
}

func (k *Keeper) named(ctx context.Context, encodedName string) (Identity, error) {
	name, err := encoding.DecodeString(encodedName)
	switch {
	case err != nil:
		return Identity{}, ErrRefused
	case string(name) == adminName:
		return k.admin, nil
	}
	return k.find(ctx, func(live map[string]Identity) Identity {
		for _, id := range live {
			if id.Name == string(name) {
				return id
			}
		}
		return Identity{}
	})
}

// EndSession makes this process refuse the session that an identity came from.
func (k *Keeper) EndSession(id Identity) {
	const remembered = 10_000
	s, now := &k.sessions, k.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.ended, func(_ string, expires time.Time) bool { return !now.Before(expires) })
	if id.session != "" && len(s.ended) < remembered {
		s.ended[id.session] = id.expires
	}
}
