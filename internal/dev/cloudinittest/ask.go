package cloudinittest

import (
	_ "embed"
	"testing"
)

//go:embed network.py
var networkScript string

// Rendered is what one renderer made of a network-config: its files in a row, or else its error.
type Rendered struct{ Files, Error string }

// Networks returns the results for each config, by renderer. Those of "netplan" are netplan's own. The guest has the
// NICs ens18 and ens19, with the MACs 52:54:00:12:34:56 and 52:54:00:12:34:57.
func Networks(tb testing.TB, configs []string) (results []map[string]Rendered) {
	tb.Helper()
	Python(tb, networkScript, configs, &results)
	return results
}
