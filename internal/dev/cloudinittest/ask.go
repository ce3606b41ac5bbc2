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

const schemaScript = `
import json, sys, yaml
from cloudinit.config import schema
rules = schema.get_schema()
def judge(text):
    try:
        config = yaml.safe_load(text)
        schema.validate_cloudconfig_schema({} if config is None else config, rules, strict=True)
        return "" if config is None or isinstance(config, dict) else "not a map"
    except Exception as error:
        return str(error) if getattr(error, "schema_errors", True) else ""
json.dump([judge(text) for text in json.load(sys.stdin)], sys.stdout)
`

// SchemaErrors returns what "cloud-init schema" objects to in each cloud-config, or "".
func SchemaErrors(tb testing.TB, configs []string) (objections []string) {
	tb.Helper()
	Python(tb, schemaScript, configs, &objections)
	return objections
}
