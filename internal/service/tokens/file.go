package tokens

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/textfile"
	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
)

const (
	labelCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-"
	fileShape       = `write "tokens:" and a list of entries with name, token or sha256, stacks and perhaps read_only`
)

// errEntryShape shows neither the decoder's message nor an unknown key: either may be a misplaced token.
var errEntryShape = errors.New("an entry takes only name, token or sha256, stacks (a list), " +
	"read_only (true or false), pools, templates, images, storages, bridges, " +
	"max_ttl, max_vms, max_cores, max_memory and max_disk")

// AddFile accepts the scoped tokens of a tokens file. Its error is a diag.List, which quotes no token.
func (s *Set) AddFile(name string, content []byte) error {
	text, err := textfile.Decode(content)
	if err != nil {
		return diag.List{{Position: diag.Position{File: name}, Severity: diag.Error, Message: err.Error()}}
	}
	root, faults := yamldoc.Parse(name, text)
	if faults.Err() != nil {
		return faults
	}
	if root == nil || root.Kind != yaml.MappingNode || len(root.Content) != 2 || root.Content[0].Value != "tokens" ||
		root.Content[1].Kind != yaml.SequenceNode || len(root.Content[1].Content) == 0 {
		return diag.List{{Position: diag.Position{File: name}, Severity: diag.Error,
			Message: "there is no list of tokens", Hint: fileShape}}
	}
	for _, node := range root.Content[1].Content {
		added, err := parseEntry(node)
		if err == nil {
			err = s.add(added)
		}
		if err != nil {
			faults = append(faults, diag.Finding{
				Position: yamldoc.At(name, node), Severity: diag.Error, Message: err.Error(),
			})
		}
	}
	return faults.Err()
}

func parseEntry(node *yaml.Node) (entry, error) {
	var written struct {
		Name     string               `yaml:"name"`      // what jobs and the log call it
		Token    string               `yaml:"token"`     // the token itself
		SHA256   string               `yaml:"sha256"`    // or its hash: `printf %s "$TOKEN" | sha256sum`
		Stacks   []string             `yaml:"stacks"`    // patterns such as `ci-*`; `[]` allows only `/metrics`
		ReadOnly bool                 `yaml:"read_only"` // allows only GET
		Limits   map[string]yaml.Node `yaml:",inline"`
	}
	if node.Decode(&written) != nil {
		return entry{}, errEntryShape
	}
	// An empty value would let the token write.
	if readOnly := yamldoc.Child(node, "read_only"); readOnly != nil && yamldoc.IsNull(readOnly) {
		return entry{}, errors.New("read_only must be true or false")
	}
	limits := Limits{Names: map[string][]string{}, Sums: map[string]int64{}}
	for _, key := range slices.Sorted(maps.Keys(written.Limits)) {
		if err := limits.set(key, written.Limits[key]); err != nil {
			return entry{}, err
		}
	}
	switch {
	case !consistsOf(written.Name, labelCharacters) || written.Name == adminName:
		return entry{}, fmt.Errorf("name must be lower-case letters, digits and hyphens, and not %q", adminName)
	case written.Stacks == nil:
		return entry{}, errors.New(`stacks is missing: list names or patterns such as "pr-*", or [] for metrics only`)
	}
	for i, pattern := range written.Stacks {
		if !consistsOf(pattern, labelCharacters+"*") {
			return entry{}, fmt.Errorf("pattern %d of stacks must be lower-case letters, digits, hyphens and *", i+1)
		}
	}
	hash, err := hashOf(written.Token, written.SHA256)
	grant := Grant{Name: written.Name, Stacks: written.Stacks, ReadOnly: written.ReadOnly, Limits: limits}
	return entry{hash: hash, grant: grant}, err
}

func hashOf(token, digest string) (hash [sha256.Size]byte, err error) {
	switch raw, undecoded := hex.DecodeString(digest); {
	case (token == "") == (digest == ""):
		return hash, errors.New("give either token or sha256")
	case token != "" && !sendable(token):
		return hash, errUnsendable
	case token != "":
		return sha256.Sum256([]byte(token)), nil
	case undecoded != nil || len(raw) != sha256.Size:
		return hash, errors.New("sha256 must be the token's hash as 64 hex digits")
	default:
		return [sha256.Size]byte(raw), nil
	}
}

func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}
