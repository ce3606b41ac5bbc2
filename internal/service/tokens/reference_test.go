package tokens

import (
	"slices"
	"testing"

	"seedd/internal/dev/manualtest"
)

func TestReferenceOfKeys(t *testing.T) {
	const here = "internal/service/tokens"
	manualtest.Table(t, "service.md", "tokens", slices.Concat(
		manualtest.Commented(t, "`yaml:\"(\\w+)\"`", here), manualtest.Commented(t, `^\t[A-Z]\w+ += "(\w+)"`, here)))
}
