package pvesim

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"seedd/internal/dev/testenv"
)

type realMethod struct {
	Protected  any
	Parameters struct {
		Properties map[string]struct {
			Optional any
			IndexMax int `json:"index_max"`
		}
	}
}

func isSet(value any) bool { return value == true || value == 1.0 || value == "1" }

func TestNoRouteIsLaxerThanTheRealSchema(t *testing.T) {
	for version, file := range map[Version]string{V9: "schema.json", V8: "schema-8.4.json"} {
		text, err := os.ReadFile(testenv.Shared(t, "pve-wire", file))
		var schema struct {
			Endpoints map[string]map[string]realMethod
		}
		if err := firstError(err, json.Unmarshal(text, &schema)); err != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		compared := 0
		for _, rt := range routeTables[version]() {
			path := "/" + strings.Join(rt.segments, "/")
			if method, recorded := schema.Endpoints[path][rt.method]; recorded {
				compared++
				for _, complaint := range method.compare(rt) {
					t.Errorf("%s %s %s: %s", version, rt.method, path, complaint)
				}
			}
		}
		if compared == 0 {
			t.Errorf("%s has none of the routes", file)
		}
	}
}

func (m realMethod) compare(rt *route) (complaints []string) {
	if isSet(m.Protected) == rt.unprivileged {
		complaints = append(complaints, "disagrees on whether it takes a worker")
	}
	for key := range rt.params {
		_, plain := m.Parameters.Properties[key]
		numbered, isNumbered := m.Parameters.Properties[family(key)+"[n]"]
		if index, _ := strconv.Atoi(key[len(family(key)):]); !plain && (!isNumbered || index > numbered.IndexMax) {
			complaints = append(complaints, "accepts "+key)
		}
	}
	demanded := strings.Join(rt.segments, "") + "{" + strings.Join(rt.required, "}{") + "}"
	for key, parameter := range m.Parameters.Properties {
		if !isSet(parameter.Optional) && !strings.Contains(demanded, "{"+key+"}") {
			complaints = append(complaints, "does not demand "+key)
		}
	}
	return complaints
}
