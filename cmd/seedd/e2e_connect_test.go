package main_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"seedd/internal/pvesim"
)

func TestEveryWayToConnectMakesAVM(t *testing.T) {
	for name, variables := range map[string]func(s *site) []string{
		"PM family": func(s *site) []string {
			id, secret, _ := strings.Cut(s.Token(), "=")
			return []string{
				"PM_API_URL=" + s.Endpoint() + "/api2/json", "PM_API_TOKEN_ID=" + id, "PM_API_TOKEN_SECRET=" + secret,
				"PM_TLS_INSECURE=true",
			}
		},
		"password and fingerprint": func(s *site) []string {
			return []string{"PROXMOX_VE_ENDPOINT=" + s.Endpoint(), "PROXMOX_VE_FINGERPRINT=" + s.Fingerprint(),
				"PROXMOX_VE_USERNAME=seedd@pve", "PROXMOX_VE_PASSWORD=simulated-password"}
		},
		"token file and several endpoints": func(s *site) []string {
			return []string{"PROXMOX_VE_ENDPOINT=" + strings.Join(s.Endpoints(), ","), "PROXMOX_VE_INSECURE=1",
				"PROXMOX_VE_API_TOKEN_FILE=" + s.write("token", s.Token()+"\n")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, instant())
			s.env = variables(s)
			s.run(0, "up", "--name", "web", "--template", "debian-12")
			s.api.converged("web")
		})
	}
}

func TestTheTwoFamiliesOfVariablesAreNeverMixed(t *testing.T) {
	s := newSite(t, instant())
	out := s.with("PROXMOX_VE_ENDPOINT=", "PM_API_URL="+s.Endpoint(), "PM_TLS_INSECURE=true").run(2, "ls")
	s.contains(out.stderr, "PROXMOX_VE_ENDPOINT is not set")
	if requests := s.Requests(); len(requests) > 0 {
		t.Errorf("the cluster got %v", requests)
	}
}

func TestVerboseOutputHoldsNoSecret(t *testing.T) {
	for _, login := range []string{"token", "password"} {
		t.Run(login, func(t *testing.T) {
			s := newSite(t, instant())
			d := s.with("PROXMOX_VE_HEADERS=X-Gate: header-secret", "SEEDD_VAR_a=env-secret")
			if login == "password" {
				d = d.with("PROXMOX_VE_API_TOKEN=", "PROXMOX_VE_USERNAME=seedd@pve",
					"PROXMOX_VE_PASSWORD=simulated-password")
			}
			userData := "## template: go\n#cloud-config\nruncmd: [{{ .Vars.a }}, {{ .Vars.b }}, file-secret]\n"
			d.write("user-data", userData)
			var all string
			for _, command := range [][]string{{"up", "--json"}, {"doctor"}} {
				out := d.run(0, append(command, "--verbose", "--name", "web", "--template", "debian-12", "--user-data",
					"user-data", "--var", "b=flag-secret")...)
				all += out.stdout + out.stderr
			}
			d.contains(all, "POST /nodes/pve1/qemu/9000/clone", "/upload", "status=200")
			_, token, _ := strings.Cut(s.Token(), "=")
			for _, secret := range []string{
				token, "simulated-password", "PVE:", "PVEAuthCookie", "-secret",
				base64.StdEncoding.EncodeToString([]byte("#cloud-confi")),
			} {
				if strings.Contains(all, secret) {
					t.Errorf("%q is in:\n%s", secret, all)
				}
			}
		})
	}
}

func TestDoctorExitsOneUntilTheTokenHasEnough(t *testing.T) {
	scenario := instant()
	scenario.Tokens = append(scenario.Tokens, pvesim.Token{ID: "seedd@pve!new", Secret: "secret"})
	s := newSite(t, scenario)
	s.write("web.yaml", oneVM)
	s.writesNothing(func() {
		s.contains(s.run(0, "doctor", "web.yaml").stdout, s.Fingerprint(), "Proxmox VE 9.2",
			"debian-12 (9000 on pve1)", "enough to create")
		var diagnosis struct {
			OK       bool
			RunAgain bool `json:"run_again"`
			Commands []string
		}
		s.must(json.Unmarshal([]byte(s.with("PROXMOX_VE_API_TOKEN=seedd@pve!new=secret").run(1, "doctor", "web.yaml",
			"--json").stdout), &diagnosis))
		if diagnosis.OK || !diagnosis.RunAgain {
			t.Errorf("got %+v", diagnosis)
		}
		s.contains(strings.Join(diagnosis.Commands, "\n"), "pveum acl modify /vms --roles",
			"--tokens 'seedd@pve!new' --users seedd@pve")
	})
}
