package manifest_test

import (
	"encoding/json"
	"os"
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

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	if text, _ := schema(t); string(text) != readDoc(t, "manifest.schema.json") {
		t.Error("run: go run ./cmd/seedd schema > docs/manifest.schema.json")
	}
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

func TestTheManualNamesEveryKey(t *testing.T) {
	_, root := schema(t)
	page := readDoc(t, "manifest.md")
	for _, level := range []object{root, root.Defs["vm"], root.Defs["nic"]} {
		for name := range level.Properties {
			name = strings.TrimSuffix(strings.TrimSuffix(name, "_file"), "_base64")
			if !strings.Contains(page, "`"+name+"`") {
				t.Errorf("docs/manifest.md lacks %s", name)
			}
		}
	}
}
