package tokens

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTokensGetTheirOwnGrants(t *testing.T) {
	var set Set
	file := fmt.Sprintf(`tokens:
  - {name: ci, token: ci-secret, stacks: ["pr-*", shop]}
  - {name: board, sha256: %x, stacks: ["*"], read_only: true}
  - {name: scraper, token: 12345, stacks: []}
`, sha256.Sum256([]byte("board-secret")))
	if err := set.AddFile("tokens.yaml", []byte(file)); err != nil {
		t.Fatal(err)
	}
	if err := set.AddAdmin("root-secret"); err != nil {
		t.Fatal(err)
	}
	for token, want := range map[string]string{
		"ci-secret": "ci scoped pr-1 shop", "board-secret": "board scoped read-only pr-1 xpr-1 shop shops",
		"12345": "scraper scoped", "root-secret": "admin pr-1 xpr-1 shop shops", "ci-secre": "", "": "",
	} {
		var got []string
		if grant, ok := set.Lookup(token); ok {
			got = append(got, grant.Name)
			for i, has := range []bool{grant.Scoped(), grant.ReadOnly} {
				if has {
					got = append(got, []string{"scoped", "read-only"}[i])
				}
			}
			for _, stack := range []string{"pr-1", "xpr-1", "shop", "shops"} {
				if grant.Allows(stack) {
					got = append(got, stack)
				}
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", token, got, want)
		}
	}
}

func TestABadFileIsExplainedWithoutQuotingTokens(t *testing.T) {
	for file, want := range map[string]string{
		``:                  "no list of tokens",
		`hunter2`:           "no list of tokens",
		`tokens: []`:        "no list of tokens",
		`tokens: [hunter2]`: "takes only",
		`tokens: [{name: a, hunter2: 1, token: x, stacks: []}]`:  "takes only",
		`tokens: [{name: a, token: x, stacks: hunter2}]`:         "takes only",
		`tokens: [{name: a, token: x, stacks: [], read_only: }]`: "read_only must be true or false",
		`tokens: [{name: a, token: hunter2}]`:                    "stacks is missing",
		`tokens: [{name: admin, token: hunter2, stacks: []}]`:    "name must be",
		`tokens: [{name: a, stacks: []}]`:                        "either token or sha256",
		`tokens: [{name: a, sha256: hunter2, stacks: []}]`:       "64 hex digits",
		`tokens: [{name: a, token: "hunter2 ", stacks: []}]`:     "without spaces",
		`tokens: [{name: a, token: hunter2, stacks: ["a%"]}]`:    "pattern 1",
		`tokens: [{name: a, token: x, stacks: []}, {name: a, token: y, stacks: []}]`: "tokens.yaml:1:43: " +
			"error: two tokens are named",
		`tokens: [{name: a, token: x, stacks: []}, {name: b, token: x, stacks: []}]`: "the same token",
	} {
		err := new(Set).AddFile("tokens.yaml", []byte(file))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestAStoredTokenIsPrivateAndMadeOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	first, err := Stored(file)
	if err != nil || len(first) < 32 {
		t.Fatalf("got %q, %v", first, err)
	}
	if again, _ := Stored(file); again != first {
		t.Error("the token changed")
	}
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestALimitThatCannotBeReadIsNeverTakenForNone(t *testing.T) {
	for _, limit := range []string{
		"pools: ", "pools: ci", "templates: ['[a']", "bridges: [null]", "storages: {}", "max_vms: ", "max_vms: -1",
		"max_cores: 1.5", "max_memory: 64", "max_memory: [1G]", "max_disk: null", "max_ttl: 0s", "max_ttl: hunter2",
	} {
		key, _, _ := strings.Cut(limit, ":")
		err := new(Set).AddFile("tokens.yaml", []byte("tokens: [{name: a, token: x, stacks: [], "+limit+"}]"))
		if err == nil || !strings.Contains(err.Error(), key+" must be") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", limit, err)
		}
	}
}
