package lint_test

import (
	"os"
	"path/filepath"
	"testing"

	"seedd/internal/dev/testenv"
	"seedd/internal/manifest/lint"
)

// The corpus is the examples from cloud-init's documentation.
func TestCloudInitsOwnExamplesHaveNoErrors(t *testing.T) {
	kinds := map[string]lint.Kind{"cloud-config": lint.UserData, "network-config": lint.NetworkConfig}
	for folder, kind := range kinds {
		paths, err := filepath.Glob(testenv.Shared(t, "corpus", folder, "*"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no files in the corpus's %s: %v", folder, err)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			findings := check(t, kind, string(content))
			if findings.Err() != nil {
				t.Errorf("%s:\n%v", filepath.Base(path), findings)
			} else if len(findings) > 0 {
				t.Logf("%s:\n%v", filepath.Base(path), findings)
			}
		}
	}
}
