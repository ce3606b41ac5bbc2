package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"seedd/internal/manifest"
)

func TestWrongRangesDisksAndCommandsAreRefused(t *testing.T) {
	const auto = "nics: [{address: auto, range: %s}]"
	for keys, says := range map[string]string{
		"nics: [{address: auto}]":                                  "needs a range",
		"nics: [{range: 192.0.2.5-192.0.2.9/24}]":                  "no effect without address: auto",
		fmt.Sprintf(auto, "192.0.2.5-9/24"):                        "FIRST-LAST/PREFIX",
		fmt.Sprintf(auto, "192.0.2.0/24"):                          "FIRST-LAST/PREFIX",
		fmt.Sprintf(auto, "192.0.2.9-192.0.2.5/24"):                "rising range",
		fmt.Sprintf(auto, "192.0.1.9-192.0.2.5/24"):                "within one subnet",
		fmt.Sprintf(auto, "192.0.2.5-192.0.2.255/24"):              "hosts' addresses",
		fmt.Sprintf(auto, "192.0.2.5-192.0.2.6/24") + ", count: 3": "no room for web-3",
		"disks: [{name: data}]":                                    "needs a name and a size",
		"disks: [{name: data, size: 1G}, {name: data, size: 2G}]":  "two are called data",
		"disks: [{name: 'a,backup=0', size: 1G}]":                  "a short name",
		"wait_command: systemctl is-active nginx":                  "no shell splits it",
	} {
		src := "stack: shop\nvms: [{name: web, template: t, " + keys + "}]"
		_, err := manifest.Load(t.Context(), []byte(src), manifest.Options{})
		if !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s: got %v, want %q", keys, err, says)
		}
	}
}
