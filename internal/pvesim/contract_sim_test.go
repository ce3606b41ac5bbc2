//go:build !live

package pvesim_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/pvesim"
)

func TestContract(t *testing.T) {
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V8, pvesim.V9} {
		t.Run(string(version), func(t *testing.T) {
			sim, _ := listen(t, version)
			env := map[string]string{
				"PROXMOX_VE_ENDPOINT": sim.Endpoint(), "SEEDD_LIVE_TEMPLATE": "debian-12",
				"SEEDD_LIVE_STORAGE": "local",
			}
			// One release logs in the other way, so that both ways of connecting are tried.
			if user := pvesim.Default().Users[0]; version == pvesim.V8 {
				env["PROXMOX_VE_USERNAME"], env["PROXMOX_VE_PASSWORD"] = user.ID, user.Password
				env["PROXMOX_VE_FINGERPRINT"] = sim.Fingerprint()
			} else {
				env["PROXMOX_VE_API_TOKEN"] = sim.Token()
				env["PROXMOX_VE_CA_FILE"] = filepath.Join(t.TempDir(), "ca.pem")
				check(t, os.WriteFile(env["PROXMOX_VE_CA_FILE"], sim.CA(), 0o600))
			}
			before := sim.State()
			runContract(t, func(name string) string { return env[name] })
			after := sim.State()
			// A refused upload stays in /var/tmp, where no call can remove it. So the suite's is empty.
			if len(after.Spools) == 1 && after.Spools[0].SHA256 == sum(nil) {
				after.Spools = nil
			}
			if diff := cmp.Diff(before, after); diff != "" {
				t.Errorf("the suite left something behind:\n%s", diff)
			}
		})
	}
}
