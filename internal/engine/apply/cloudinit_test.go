package apply

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/pve"
)

// The simulator speaks as recent releases do. These are in the form of 22.4.
func TestTheStatusOfAnOldCloudInitIsRead(t *testing.T) {
	const noCloud = "DataSourceNoCloud [seed=/dev/sr0][dsmode=net]"
	for _, test := range []struct {
		status, boot, detail string
		exit                 int
		want                 cloudInit
	}{
		{"done", "enabled-by-generator", noCloud, 0, cloudInit{source: "DataSourceNoCloud"}},
		{"done", "enabled-by-generator", "DataSourceNone", 0, cloudInit{source: "DataSourceNone"}},
		{"disabled", "disabled-by-marker-file", noCloud, 0,
			cloudInit{source: "DataSourceNoCloud", disabled: true, byFile: true}},
		{"disabled", "disabled-by-marker-file", "Cloud-init disabled by /etc/cloud/cloud-init.disabled", 0,
			cloudInit{disabled: true, byFile: true}},
		{"disabled", "disabled-by-generator", "Cloud-init disabled by cloud-init-generator", 0,
			cloudInit{disabled: true}},
		{"error", "enabled-by-generator", "('scripts-user', RuntimeError('1 failures'))", 1, cloudInit{failed: true}},
	} {
		output := "..\nstatus: " + test.status + "\nboot_status_code: " + test.boot + "\ndetail:\n" + test.detail + "\n"
		test.want.complaints = []string{test.detail}
		got := readStatus(pve.Process{Exited: true, ExitCode: test.exit, Output: output})
		if diff := cmp.Diff(test.want, got, cmp.AllowUnexported(cloudInit{})); diff != "" {
			t.Errorf("%q (-want +got):\n%s", output, diff)
		}
	}
}
