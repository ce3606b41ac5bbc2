//go:build unix

package main

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"seedd/internal/dev/servicetest"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report/diagnosis"
	"seedd/internal/service/database"
)

// names lists what users can depend on, under headings such as "command up".
type names map[string][]string

func TestEveryNameOfTheFirstReleaseIsStillThere(t *testing.T) {
	t.Parallel()
	today := names{}
	today.addCommands()
	today.addKeys(t)
	today.addAPI(servicetest.Start(t))
	for command, output := range map[string]any{
		"build": built{}, "check": checked{}, "render": rendered{}, "doctor": diagnosis.Report{},
	} {
		today["output "+command] = jsonFields(reflect.TypeOf(output), "")
	}

	text, err := os.ReadFile("../../testdata/release/names.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		heading, promised, _ := strings.Cut(line, ":")
		if _, there := today[heading]; !there {
			t.Errorf("%s is gone", heading)
		}
		for name := range strings.FieldsSeq(promised) {
			if !slices.Contains(today[heading], name) {
				t.Errorf("%s has lost %s", heading, name)
			}
		}
	}
}

func (n names) addCommands() {
	for _, cmd := range newRoot().Commands() {
		var flags []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, "--"+flag.Name, "-"+flag.Shorthand) })
		n["command "+cmd.Name()] = flags
	}
}

type jsonSchema struct {
	Properties map[string]json.RawMessage
	Defs       map[string]jsonSchema `json:"$defs"`
}

func (s jsonSchema) fields() []string { return slices.Collect(maps.Keys(s.Properties)) }

func (n names) addKeys(t *testing.T) {
	var root jsonSchema
	text, err := manifest.Schema()
	if err != nil || json.Unmarshal(text, &root) != nil {
		t.Fatalf("the schema cannot be read: %v", err)
	}
	n["keys"] = root.fields()
	for name, level := range root.Defs {
		n["keys "+name] = level.fields()
	}
}

func (n names) addAPI(s *servicetest.Service) {
	var described struct {
		Paths      map[string]map[string]struct{ Parameters []struct{ Name string } }
		Components struct{ Schemas map[string]jsonSchema }
	}
	answer := s.Do("GET /openapi.json", "")
	if err := json.Unmarshal(answer.Body, &described); err != nil {
		s.TB.Fatal(err)
	}
	for path, methods := range described.Paths {
		for method, operation := range methods {
			var parameters []string
			for _, parameter := range operation.Parameters {
				parameters = append(parameters, parameter.Name)
			}
			n["route "+strings.ToUpper(method)+" "+path] = parameters
		}
	}
	for name, schema := range described.Components.Schemas {
		n["fields "+name] = schema.fields()
	}
}

// jsonFields returns the paths of a type's fields, such as checks.name.
func jsonFields(t reflect.Type, prefix string) (paths []string) {
	switch t.Kind() {
	case reflect.Slice, reflect.Pointer:
		return jsonFields(t.Elem(), prefix)
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				paths = append(append(paths, prefix+name), jsonFields(field.Type, prefix+name+".")...)
			}
		}
	}
	return paths
}

func TestTheFirstReleasesVariablesStillChooseTheDataDirectory(t *testing.T) {
	t.Parallel()
	cluster := servicetest.NewCluster(t, pvesim.Instant())
	for variable, below := range map[string]string{
		"STATE_DIRECTORY": "", "XDG_STATE_HOME": "seedd", "HOME": ".local/state/seedd",
	} {
		dir := t.TempDir()
		env := append(proxmoxVariables(cluster), "HOME="+t.TempDir(), "SEEDD_API_TOKEN="+servicetest.Admin)
		newDaemon(t, append(env, variable+"="+dir)).Do("GET /v1/jobs", "").Into(http.StatusOK, new(any))
		if _, err := os.Stat(filepath.Join(dir, below, database.File)); err != nil {
			t.Errorf("with %s: %v", variable, err)
		}
	}
}
