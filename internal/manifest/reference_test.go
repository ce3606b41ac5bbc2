package manifest

import (
	"slices"
	"strings"
	"testing"

	"seedd/internal/dev/manualtest"
)

// rowsOf leaves out the second and third form of each seed file, which the page explains once.
func rowsOf[T any](keys []key[T]) (rows [][]string) {
	for _, k := range keys {
		if !strings.HasSuffix(k.name, fileSuffix) && !strings.HasSuffix(k.name, base64Suffix) {
			rows = append(rows, []string{manualtest.Code(k.name), manualtest.Sentence(k.doc)})
		}
	}
	return rows
}

func TestReferenceOfKeys(t *testing.T) {
	rest := vmKeys()
	for name, keys := range map[string][]key[entry]{
		"placement": slices.Concat(placementKeys(), imageKeys()), "hardware": hardwareKeys(), "seed": guestKeys(),
		"life": lifeKeys(),
	} {
		manualtest.Table(t, "manifest.md", name, rowsOf(keys))
		rest = slices.DeleteFunc(slices.Clone(rest), func(k key[entry]) bool { return find(keys, k.name) != nil })
	}
	if len(rest) > 0 {
		t.Errorf("no table has %q", names(rest))
	}
	manualtest.Table(t, "manifest.md", "top", rowsOf(documentKeys()))
	manualtest.Table(t, "manifest.md", "nic", rowsOf(nicKeys()))
	manualtest.Table(t, "manifest.md", "disk", rowsOf(diskKeys()))
}

func TestReferenceForEditors(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	manualtest.File(t, "manifest.schema.json", string(text))
}
