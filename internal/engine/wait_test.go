package engine_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func guests(all ...pvesim.Guest) pvesim.Scenario {
	return with(func(s *pvesim.Scenario) { s.Guests = all })
}

func TestWaitingEndsAtTheAskedStage(t *testing.T) {
	t.Parallel()
	guest := pvesim.Guest{
		Boot: time.Minute, AddressAfter: time.Minute, Addresses: []string{"192.0.2.7/24"},
		CloudInit: pvesim.CloudInit{Takes: 2 * time.Minute, Warnings: []string{"a key is deprecated"}},
	}
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V9} {
		for i, stage := range []string{"none", "agent", "address", "cloud-init"} {
			scenario := guests(guest)
			scenario.Version = version
			simulate(t, scenario, func(w *world) {
				began := time.Now()
				result := w.up("name: web, wait: " + stage)
				w.equal(stage+": minutes", int(time.Since(began).Minutes()), i)
				if i >= 2 {
					w.equal("addresses", result.VMs[0].Addresses, []string{"192.0.2.7"})
				}
				if stage == "cloud-init" {
					w.wantSays(result, "finished with warnings", "a key is deprecated")
				}
			})
		}
	}
}

func TestAWaitThatFailsSaysHowFarTheGuestCame(t *testing.T) {
	t.Parallel()
	for says, test := range map[string]struct {
		guest pvesim.Guest
		wait  string
	}{
		"its guest agent never answered": {pvesim.Guest{NoAgent: true}, "cloud-init"},
		"the guest got no address":       {pvesim.Guest{NoAddress: true}, "address"},
		"cloud-init has not finished":    {pvesim.Guest{CloudInit: pvesim.CloudInit{Takes: time.Hour}}, "cloud-init"},
		"cloud-init failed: runcmd failed": {
			pvesim.Guest{CloudInit: pvesim.CloudInit{Errors: []string{"runcmd failed"}}}, "cloud-init",
		},
		"it finds no seed": {
			pvesim.Guest{CloudInit: pvesim.CloudInit{Status: "disabled"}}, "cloud-init",
		},
		"also needs cloud-init there": {pvesim.Guest{CloudInit: pvesim.CloudInit{Missing: true}}, "cloud-init"},
	} {
		simulate(t, guests(test.guest), func(w *world) {
			ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
			defer cancel()
			result := w.do(ctx, up(w.stack("name: db, wait: "+test.wait, "name: web, after: [db]")))
			w.wantResults(result, report.Failed, report.Skipped)
			w.wantSays(result, says)
		})
	}
}

func TestAGroupIsBegunOnlyOnceThoseBeforeItAreUpAlsoInARerun(t *testing.T) {
	simulate(t, guests(pvesim.Guest{Name: "db", Boot: time.Minute}), func(w *world) {
		w.up("name: db")
		w.up("name: web, after: [db, none]", "name: db, wait: agent", "name: none, count: 0")
		if gap := w.effects(pvesim.VMReserved)[1].Time.Sub(w.effects(pvesim.VMStarted)[0].Time); gap < time.Minute {
			w.Errorf("web was cloned %s after db started", gap)
		}
	})
}

func TestAnAgentThatRefusesToListAddressesHasStillAnswered(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				if !strings.HasSuffix(req.URL.Path, "/network-get-interfaces") {
					return next.RoundTrip(req)
				}
				const refusal = `{"data":{"result":{"error":{"class":"CommandNotFound",
					"desc":"the command has been disabled"}}}}`
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(refusal))}, nil
			})
		}
		w.up("name: web, wait: agent")
		w.wantSays(w.tryUp("name: web, wait: address"), "wait_failed", "has been disabled")
	})
}

func TestClonesThatShareALeaseAreFlagged(t *testing.T) {
	simulate(t, guests(pvesim.Guest{Addresses: []string{"192.0.2.7/24"}}), func(w *world) {
		w.wantSays(w.up("name: web, count: 2, wait: address"), "web-1, web-2 all have the address 192.0.2.7",
			"machine-id")
	})
}

func TestAWaitThatTheTokenMayNotDoFailsAtOnceAndNamesThePrivilege(t *testing.T) {
	for version, privilege := range map[pvesim.Version]string{
		pvesim.V8: "VM.Monitor", pvesim.V9: "VM.GuestAgent.Audit",
	} {
		simulate(t, with(func(s *pvesim.Scenario) { s.Version = version }), func(w *world) {
			w.up("name: web")
			w.must(w.sim.Grant(pvesim.Default().Tokens[0].ID, pvesim.Grant{
				Path: fmt.Sprint("/vms/", webID()), Privileges: []string{"VM.Audit"},
			}))
			w.wantSays(w.tryUp("name: web, wait: address"), "missing_privilege", privilege)
			w.equal("calls to the agent", w.count(http.MethodGet, "/network-get-interfaces"), 1)
		})
	}
}
