package templates

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"seedd/internal/dev/manualtest"
)

// Each group of functions has a comment such as "// `add A B`, `sub A B`: arithmetic", which is its row.
func TestReferenceOfFunctions(t *testing.T) {
	var rows [][]string
	var named []string
	comment, name := regexp.MustCompile("(?m)^\t\t// (`.*?`): (.*)$"), regexp.MustCompile("`(\\w+)")
	for _, match := range comment.FindAllStringSubmatch(manualtest.Source(t, "templates"), -1) {
		rows = append(rows, []string{match[1], manualtest.Sentence(match[2])})
		for _, found := range name.FindAllStringSubmatch(match[1], -1) {
			named = append(named, found[1])
		}
	}
	slices.Sort(named)
	if all := slices.Sorted(maps.Keys(new(meter).funcs())); !slices.Equal(named, all) {
		t.Errorf("the comments name %q, and there are %q", named, all)
	}
	manualtest.Table(t, "seeds.md", "functions", rows)
}
