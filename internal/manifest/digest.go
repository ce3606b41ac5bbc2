package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"seedd/templates"
)

func (t text) readsGroups() bool {
	return t.isTemplate && (bytes.Contains(t.raw, []byte("Groups")) || bytes.Contains(t.raw, []byte("Count")))
}

// sum is the same for a template by name and for its inlined form, which has the header.
func (t text) sum() [sha256.Size]byte {
	if t.isTemplate && !templates.IsTemplate("", t.raw) {
		return sha256.Sum256(append([]byte(templates.Header+"\n"), t.raw...))
	}
	return sha256.Sum256(t.raw)
}

// digests returns the SourceDigest and the GroupsDigest of an entry's VMs.
func (r *rendering) digests(e *entry) (sources, groups string) {
	hash, all := sha256.New(), e.allSources()
	for _, s := range all {
		fmt.Fprintf(hash, "%d:%x", s.file, r.prepared[s].sum)
	}
	if len(all) > 0 {
		sources = hex.EncodeToString(hash.Sum(nil))
	}
	if slices.ContainsFunc(all, func(s *source) bool { return r.prepared[s].readsGroups }) {
		groups = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d:%x", e.size(), r.groupsSum())))
	}
	return sources, groups
}
