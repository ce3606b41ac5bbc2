package image

import (
	"regexp"
	"strings"

	"seedd/internal/manifest/catalogue"
)

// findChecksum picks an image's checksum out of its publisher's list, as ALGORITHM:HEX, or returns "".
// It reads GNU's lines and BSD's, and passes over comments and signatures.
func findChecksum(list string, entry catalogue.Entry) string {
	const digits = `(?P<sum>[0-9A-Fa-f]{128}|[0-9A-Fa-f]{64})`
	forms := []*regexp.Regexp{
		regexp.MustCompile(`^` + digits + `\s+\*?(?:\./)?(?P<name>\S+)$`),
		regexp.MustCompile(`^SHA(?:256|512) ?\((?P<name>\S+)\) ?= ?` + digits + `$`),
	}
	all := map[string]bool{}
	var checksum string
	for line := range strings.Lines(list) {
		for _, form := range forms {
			match := form.FindStringSubmatch(strings.TrimSpace(line))
			if match == nil {
				continue
			}
			sum := strings.ToLower(match[form.SubexpIndex("sum")])
			checksum = map[int]string{64: "sha256:", 128: "sha512:"}[len(sum)] + sum
			if all[checksum] = true; match[form.SubexpIndex("name")] == entry.File() {
				return checksum
			}
		}
	}
	// A list for this image alone may call it by the name of its build.
	if len(all) == 1 && strings.HasPrefix(entry.Sums, entry.File()) {
		return checksum
	}
	return ""
}
