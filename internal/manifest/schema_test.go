package manifest_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"seedd/internal/manifest"
)

type object struct {
	Properties map[string]struct{ Pattern string }
	Defs       map[string]object `json:"$defs"`
}

func schema(t *testing.T) (text []byte, root object) {
	t.Helper()
	text, err := manifest.Schema()
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &root); err != nil {
		t.Fatal(err)
	}
	return text, root
}

func TestTheSchemaAndTheLoaderAgreeOnNames(t *testing.T) {
	_, root := schema(t)
	stack, vm := regexp.MustCompile(root.Properties["stack"].Pattern),
		regexp.MustCompile(root.Defs["vm"].Properties["name"].Pattern)
	long := strings.Repeat("a", 64)
	for _, name := range []string{"", "a", "0", "a-b", "a--b", "-a", "a-", "A", "a_b", "a.b", "é", "a\n", long[:40],
		long[:41], long[:63], long} {
		if stack.MatchString(name) != manifest.ValidStack(name) || vm.MatchString(name) != manifest.ValidName(name) {
			t.Errorf("they disagree on %q", name)
		}
	}
}
