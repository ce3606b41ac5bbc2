package pvesim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

const agent = "/nodes/pve1/qemu/100/agent/"

func withGuest(g pvesim.Guest) pvesim.Scenario {
	s := pvesim.Default()
	s.Guests = []pvesim.Guest{{Name: "other-*", NoAgent: true}, g}
	s.VMs = []pvesim.VM{
		{ID: 100, Name: "web", Running: true, Config: map[string]string{"agent": "1", "net0": "virtio,bridge=vmbr0"}},
	}
	return s
}

func TestAGuestAnswersAfterItsBootAndGetsItsAddressLater(t *testing.T) {
	guest := pvesim.Guest{Boot: time.Minute, AddressAfter: time.Minute, Addresses: []string{"192.0.2.21/24"}}
	simulate(t, withGuest(guest), func(t *testing.T, _ *pvesim.Cluster, c *client) {
		c.fail(c.post(agent+"ping"), "QEMU guest agent is not running")
		time.Sleep(time.Minute)
		c.succeed(c.post(agent + "ping"))
		wantEqual(t, "an early address", strings.Contains(c.get(agent+"network-get-interfaces").String(), "192.0.2.21"),
			false)
		time.Sleep(time.Minute)
		wantText(t, "the interfaces", c.get(agent+"network-get-interfaces").String(), `"ip-address":"192.0.2.21"`)
	})
}

func TestCloudInitStatusWaitsAndExitsByItsResult(t *testing.T) {
	type result struct {
		Exited, ExitCode int
		Output           string `json:"out-data"`
	}
	for _, tc := range []struct {
		cloudInit pvesim.CloudInit
		code      int
		output    string
	}{
		{pvesim.CloudInit{}, 0, `"status": "done"`},
		{pvesim.CloudInit{Errors: []string{"runcmd failed"}}, 1, "runcmd failed"},
		{pvesim.CloudInit{Warnings: []string{"deprecated"}}, 2, "degraded done"},
	} {
		tc.cloudInit.Takes = time.Minute
		simulate(t, withGuest(pvesim.Guest{CloudInit: tc.cloudInit}), func(t *testing.T, _ *pvesim.Cluster, c *client) {
			c.fail(c.post(agent+"exec", "command=cloud-init status"), "596 Broken pipe")
			started := c.post(agent+"exec", "command=cloud-init", "command=status", "command=--wait",
				"command=--format=json")
			pid := fmt.Sprint("pid=", data[struct{ PID int }](started).PID)
			wantEqual(t, "the early result", data[result](c.get(agent+"exec-status", pid)), result{})
			c.fail(c.get(agent+"file-read", "file=/run/cloud-init/result.json"), "No such file or directory")

			time.Sleep(time.Minute)
			got := data[result](c.get(agent+"exec-status", pid))
			wantEqual(t, "exited and the exit code", [2]int{got.Exited, got.ExitCode}, [2]int{1, tc.code})
			wantText(t, "the output", got.Output, tc.output)
			c.fail(c.get(agent+"exec-status", pid), "Invalid parameter 'pid'")
			c.succeed(c.get(agent+"file-read", "file=/run/cloud-init/result.json"))
		})
	}
}
