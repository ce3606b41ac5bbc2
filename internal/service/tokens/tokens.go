// Package tokens decides who may use the API, and for which stacks.
package tokens

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"seedd/internal/service/atomicfile"
)

// adminName is reserved for the one token that has no limits.
const adminName = "admin"

var errUnsendable = errors.New("a token must be printable ASCII without spaces")

// Grant is what a token may do.
type Grant struct {
	Name     string
	Stacks   []string // patterns, where * stands for any text
	ReadOnly bool
	Limits   Limits
}

// Admin returns the grant that has no limits.
func Admin() Grant { return Grant{Name: adminName, Stacks: []string{"*"}} }

// Allows reports whether the token may see the stack.
func (g Grant) Allows(stack string) bool { return Matches(g.Stacks, stack) }

// Matches reports whether the name fits one of the patterns.
func Matches(patterns []string, name string) bool {
	// A pool's name may have slashes, at which path.Match would stop.
	flat := func(text string) string { return strings.ReplaceAll(text, "/", ":") }
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(flat(pattern), flat(name))
		return matched
	})
}

// Scoped reports whether the token came from the tokens file.
func (g Grant) Scoped() bool { return g.Name != adminName }

// Set is the tokens that a service accepts. It holds only their hashes. The zero Set accepts none.
type Set struct {
	mu      sync.RWMutex
	entries []entry
}

type entry struct {
	hash  [sha256.Size]byte
	grant Grant
}

// AddAdmin accepts a token for everything.
func (s *Set) AddAdmin(token string) error {
	if !sendable(token) {
		return errUnsendable
	}
	return s.add(entry{hash: sha256.Sum256([]byte(token)), grant: Admin()})
}

// Replace makes s accept what other does, and nothing else.
func (s *Set) Replace(other *Set) {
	entries := other.all()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = entries
}

func (s *Set) all() []entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries
}

func (s *Set) add(added entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.entries {
		if other.hash == added.hash {
			return fmt.Errorf("%q and %q have the same token", other.grant.Name, added.grant.Name)
		}
		if other.grant.Name == added.grant.Name {
			return fmt.Errorf("two tokens are named %q", other.grant.Name)
		}
	}
	s.entries = append(s.entries, added)
	return nil
}

// Lookup returns a token's grant, in a time that does not depend on how close a guess is.
func (s *Set) Lookup(token string) (grant Grant, ok bool) {
	hash := sha256.Sum256([]byte(token))
	for _, candidate := range s.all() {
		if subtle.ConstantTimeCompare(hash[:], candidate.hash[:]) == 1 {
			grant, ok = candidate.grant, token != ""
		}
	}
	return grant, ok
}

// Named returns the grant of the token with this name.
func (s *Set) Named(name string) (Grant, bool) {
	for _, candidate := range s.all() {
		if candidate.grant.Name == name {
			return candidate.grant, true
		}
	}
	return Grant{}, false
}

// Stored returns the token in a file, which it first fills with a random one if it is missing.
func Stored(file string) (string, error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		content = []byte("seedd_" + rand.Text() + "\n")
		err = atomicfile.Write(file, content, 0o600)
	}
	return strings.TrimSpace(string(content)), err
}

func sendable(token string) bool {
	return token != "" && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}
