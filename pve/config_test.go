package pve_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"seedd/pve"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func TestEachFamilyOfVariablesIsReadByItself(t *testing.T) {
	tokenFile := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(tokenFile, []byte("\ufeffa@pve!b=c\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		env  env
		want pve.Config
	}{
		{
			env{
				"PROXMOX_VE_ENDPOINT": "https://a:8006, https://b:8006", "PROXMOX_VE_API_TOKEN_FILE": tokenFile,
				"PROXMOX_VE_HEADERS": "X-One: a:b\nX-Two: c", "PM_TLS_INSECURE": "true",
			},
			pve.Config{
				Endpoints: []string{"https://a:8006", "https://b:8006"}, Token: "a@pve!b=c",
				Headers: http.Header{"X-One": {"a:b"}, "X-Two": {"c"}},
			},
		},
		{
			env{
				"PROXMOX_VE_ENDPOINT": "a", "PROXMOX_VE_USERNAME": "root@pam", "PROXMOX_VE_PASSWORD": " p ",
				"PROXMOX_VE_INSECURE": "True",
			},
			pve.Config{Endpoints: []string{"a"}, Username: "root@pam", Password: " p ", Insecure: true},
		},
		{
			env{
				"PM_API_URL": "https://a:8006/api2/json", "PM_API_TOKEN_ID": "a@pve!b", "PM_API_TOKEN_SECRET": "c",
				"PROXMOX_VE_INSECURE": "1",
			},
			pve.Config{Endpoints: []string{"https://a:8006/api2/json"}, Token: "a@pve!b=c"},
		},
	} {
		got, err := pve.ConfigFromEnv(test.env.get)
		if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%v: %s", err, diff)
		}
	}
}

func TestIncompleteOrMixedVariablesAreRefused(t *testing.T) {
	for want, variables := range map[string]env{
		"no cluster is configured":       {},
		"holds no token":                 {"PROXMOX_VE_ENDPOINT": "a", "PROXMOX_VE_API_TOKEN_FILE": os.DevNull},
		"PROXMOX_VE_ENDPOINT is not set": {"PM_API_URL": "a", "PROXMOX_VE_API_TOKEN": "a@pve!b=c"},
		"set PROXMOX_VE_API_TOKEN": {"PROXMOX_VE_ENDPOINT": "a", "PM_API_TOKEN_ID": "a@pve!b",
			"PM_API_TOKEN_SECRET": "c"},
		"set it to true or false": {"PROXMOX_VE_ENDPOINT": "a", "PROXMOX_VE_API_TOKEN": "t",
			"PROXMOX_VE_INSECURE": "maybe"},
		"line 1": {"PROXMOX_VE_ENDPOINT": "a", "PROXMOX_VE_API_TOKEN": "t",
			"PROXMOX_VE_HEADERS": "secret"},
	} {
		if _, err := pve.ConfigFromEnv(variables.get); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
