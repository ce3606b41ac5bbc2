package main_test

import (
	"os/exec"
	"strings"
	"testing"

	"seedd/internal/dev/testenv"
)

const newKeys = `
stack: shop
defaults:
  image: debian-13
  image_storage: cephfs
  domain: example.org
  ssh_keys: ` + ownKey + `
  user_data_parts: [base.yaml]
  nics: [{address: auto, range: 192.0.2.100-192.0.2.199/24, gateway: 192.0.2.1}]
vms:
  - name: db
    disks: [{name: data, size: 100G, storage: ceph, keep: true}]
  - name: web
    count: 3
    members: {1: {memory: 8G}}
    user_data_parts: [{text: "#!/bin/sh\n"}, {base64: IyEvYmluL3NoCg==}]
    wait_command: [systemctl, is-active, nginx]
`

// validate prints how many faults a validator, such as an editor has, finds in each manifest. JSON's keys are text.
const validate = `
import json, sys, jsonschema, yaml
schema = json.load(sys.stdin)
validator = jsonschema.validators.validator_for(schema)
validator.check_schema(schema)
for text in sys.argv[1:]:
    print(len(list(validator(schema).iter_errors(json.loads(json.dumps(yaml.safe_load(text)))))))
`

func TestAnEditorJudgesManifestsAsCheckDoes(t *testing.T) {
	d, python := newDesk(t), testenv.Program(t, "python3")
	if exec.CommandContext(t.Context(), python, "-c", "import jsonschema, yaml").Run() != nil {
		testenv.Missing(t, "Python lacks jsonschema or yaml")
	}
	d.write("base.yaml", "#cloud-config\npackages: [curl]\n")
	d.write("shop.yaml", newKeys)
	manifests := []string{newKeys, "extends: [shop.yaml]\nvms: [{name: db, cores: 4}]\n"}
	right := len(manifests)
	for _, mistake := range [][2]string{
		{"keep:", "kept:"}, {"size: 100G", "size: large"}, {"memory:", "memroy:"}, {"{text:", "{txt:"},
		{"range:", "ranges:"}, {"wait_command:", "wait_commands:"}, {"{1: ", "{first: "},
	} {
		manifests = append(manifests, strings.Replace(newKeys, mistake[0], mistake[1], 1))
	}
	validator := exec.CommandContext(t.Context(), python, append([]string{"-c", validate}, manifests...)...)
	validator.Stdin = strings.NewReader(d.run(0, "schema").stdout)
	said, err := validator.CombinedOutput()
	faults := strings.Fields(string(said))
	if err != nil || len(faults) != len(manifests) {
		t.Fatalf("%v\n%s", err, said)
	}
	for i, manifest := range manifests {
		status := 2
		if i < right {
			status = 0
		}
		if d.run(status, "check", d.write("tried.yaml", manifest)); (faults[i] == "0") != (i < right) {
			t.Errorf("the schema finds %s faults in %s", faults[i], manifest)
		}
	}
}
