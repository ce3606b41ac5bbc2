package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"seedd/internal/engine"
	"seedd/internal/identity"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

// auto is the keys of a NIC with a range of that many addresses.
func auto(size int) string {
	return fmt.Sprintf(", nics: [{address: auto, range: 192.0.2.10-192.0.2.%d/24, gateway: 192.0.2.1}]", 9+size)
}

const listsPeers = `, user_data: "## template: go\n#cloud-config\n` +
	`runcmd: ['echo {{ range .Groups.web.Addresses }}{{ . }} {{ end }}']"`

// addressed demands that each of the stacks' VMs runs, with a settled claim that no other has, and with the very seed
// that those claims give. It returns the addresses, by STACK/NAME.
func (w *world) addressed(stacks ...*manifest.Stack) map[string]string {
	w.Helper()
	w.sim.Wait()
	all, holders := map[string]string{}, map[string]string{}
	for _, stack := range stacks {
		vms, claimed := map[string]pvesim.VMState{}, map[string][]netip.Addr{}
		for _, vm := range w.sim.State().VMs {
			m, _, _ := identity.ParseMark(vm.Config["description"])
			if m.Stack != stack.Name || m.VMID != vm.ID {
				continue
			}
			claims, try := identity.Claims(strings.Split(vm.Config["tags"], ";"))
			if len(claims) != 1 || try != "" || !vm.Running || holders[claims[0].String()] != "" {
				w.Fatalf("%s is not up with an address of its own: %v; others have %v", m.Name, vm.Config, holders)
			}
			key, address := stack.Name+"/"+m.Name, claims[0].String()
			vms[m.Name], claimed[m.Name], all[key], holders[address] = vm, claims, address, key
		}
		rendered, err := stack.WithAddresses(w.Context(), claimed)
		w.must(err)
		for _, spec := range rendered.VMs {
			if vm, exists := vms[spec.Name]; exists {
				image, err := seed.Build(stack.Name, spec.Name, spec.Files)
				w.must(err)
				w.equal("the seed of "+spec.Name, vm.Media[0].SHA256, image.SHA256)
				w.equal("its address is in it",
					bytes.Contains(spec.Files.NetworkConfig, []byte(all[stack.Name+"/"+spec.Name]+"/")), true)
			}
		}
	}
	w.wantNoStrays()
	return all
}

func (w *world) race(stacks ...*manifest.Stack) []report.Report {
	results := make([]report.Report, len(stacks))
	var all sync.WaitGroup
	for i, stack := range stacks {
		all.Go(func() { results[i] = w.do(w.Context(), up(stack)) })
	}
	all.Wait()
	return results
}

func TestAVMKeepsItsAutomaticAddressForLife(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		entry := "name: web, count: 3" + auto(50) + listsPeers
		planned := w.untouched(func() report.Report { return w.plan(entry) })
		result := w.succeed(w.tryUp(entry))
		w.wantResults(result, report.Created, report.Created, report.Created)
		first := w.addressed(w.stack(entry))
		for _, told := range []report.Report{planned, result, w.list("shop")} {
			w.equal("the address that is shown", told.VMs[1].Addresses, []string{first["shop/web-2"]})
		}
		w.untouched(func() report.Report { return w.succeed(w.tryUp(entry)) })

		w.must(w.sim.Configure(w.vm("web-1").ID, map[string]string{"tags": "theirs"}))
		wider := "name: web, count: 3" + auto(200) + listsPeers
		w.wantResults(w.tryUp(wider), report.Updated, report.Unchanged, report.Unchanged)
		for _, change := range []string{", user: a, on_change: reseed", ", user: b, on_change: replace"} {
			w.succeed(w.tryUp(wider + change))
			w.equal("the addresses", w.addressed(w.stack(wider+change)), first)
		}
		w.equal("the number of seeds", len(w.seeds()), 3)
		w.down()
	})
}

func TestRacingRunsFillARangeExactly(t *testing.T) {
	t.Parallel()
	for name, stacks := range map[string][]string{"stacks": {"a", "b", "c"}, "runs of one": {"a", "a", "a"}} {
		t.Run(name, func(t *testing.T) {
			size := 4 * len(slices.Compact(slices.Clone(stacks)))
			for seed := range uint64(4) {
				simulate(t, with(func(s *pvesim.Scenario) { s.Seed = seed }), func(w *world) {
					var racing []*manifest.Stack
					for _, stack := range stacks {
						racing = append(racing, w.stackNamed(stack, "name: web, count: 4"+auto(size)+listsPeers))
					}
					for _, result := range w.race(racing...) {
						w.succeed(result)
					}
					w.equal("VMs", len(w.addressed(racing[:size/4]...)), size)
					late := w.untouched(func() report.Report { return w.tryUp("name: late" + auto(size)) })
					w.wantSays(late, "invalid_input", "no address is free")
				})
			}
		})
	}
}

func TestARangeThatFillsUpDuringARunLeavesNoVMHalfMade(t *testing.T) {
	t.Parallel()
	for keys, least := range map[string]int{"": 5, listsPeers: 0} {
		simulate(t, pvesim.Default(), func(w *world) {
			entry := "name: web, count: 4" + auto(5) + keys
			stacks := []*manifest.Stack{w.stackNamed("a", entry), w.stackNamed("b", entry)}
			results := w.race(stacks...)
			w.equal("a run says so", strings.Contains(describe(results[0])+describe(results[1]), "range_full"), true)
			if made := len(w.addressed(stacks...)); made < least || (least == 0 && made%4 != 0) {
				w.Errorf("%d VMs are up", made)
			}
		})
	}
}

// A list's ids are read before its tags, so the first list that shows a claim can still lack an earlier rival.
func TestARivalThatOnlyTheSecondListShowsIsGivenWayTo(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		entry := "name: web" + auto(2)
		contested := w.plan(entry).VMs[0].Addresses[0]
		var once sync.Once
		w.wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				resp, err := next.RoundTrip(req)
				if err != nil || !strings.HasSuffix(req.URL.Path, "/resources") {
					return resp, err
				}
				body, _ := io.ReadAll(resp.Body)
				if resp.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("seedd.try.")) {
					once.Do(func() {
						w.must(w.sim.AddVM(pvesim.VM{
							ID: 500, Config: map[string]string{"tags": "seedd.ip." + contested},
						}))
					})
				}
				return resp, nil
			})
		}
		w.succeed(w.tryUp(entry))
		w.equal("it has the rival's address", w.addressed(w.stack(entry))["shop/web"] == contested, false)
	})
}

func claimSweep(t *testing.T, step int64) {
	entry := "name: web, count: 2" + auto(2) + listsPeers
	sweep(t, pvesim.Default(), step, func(w *world, nth int64, after bool) bool {
		reached := w.kill(nth, after, func(ctx context.Context) report.Report { return w.do(ctx, up(w.stack(entry))) })
		w.succeed(w.tryUp(entry))
		w.equal("VMs", len(w.addressed(w.stack(entry))), 2)
		w.down()
		return reached
	})
}

func TestAKilledClaimIsFinishedByTheNextRun(t *testing.T) { claimSweep(t, 7) }

func TestAutoPassesOverWhatOthersAndTheManifestName(t *testing.T) {
	simulate(t, templateWith(map[string]string{"tags": "seedd.ip.192.0.2.10"}), func(w *world) {
		w.succeed(w.do(w.Context(), up(w.stackNamed("other", "name: db, nics: [{address: 192.0.2.11/24}]"))))
		stack := w.stack("name: web, nics: [{address: auto, range: 192.0.2.10-192.0.2.14/24, gateway: 192.0.2.12}]",
			"name: fixed, nics: [{address: 192.0.2.13/24}]")
		w.succeed(w.do(w.Context(), up(stack)))
		w.equal("the addresses", w.addressed(stack), map[string]string{
			"shop/web": "192.0.2.14", "shop/fixed": "192.0.2.13",
		})

		v6 := w.succeed(w.tryUp(`name: six, nics: [{address: auto, range: "2001:db8::5-2001:db8::5/64"}]`))
		w.equal("an IPv6 address", v6.VMs[0].Addresses, []string{"2001:db8::5"})
		w.equal("its tags", w.vm("six").Config["tags"], "seedd;seedd-shop;seedd.ip.2001-db8--5")
	})
}

func TestAPruneFreesItsAddressesForTheVMsThatCome(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.succeed(w.tryUp("name: old, count: 2" + auto(2)))
		result := w.prune("name: web, count: 2" + auto(2))
		w.wantResults(result, report.Created, report.Created, report.Removed, report.Removed)
		w.equal("VMs", slices.Sorted(maps.Keys(w.addressed(w.stack("name: web, count: 2"+auto(2))))),
			[]string{"shop/web-1", "shop/web-2"})
		w.equal("the number of seeds", len(w.seeds()), 2)
	})
}

func TestAStaticAddressThatAnotherVMHasIsRefusedBeforeAnyWrite(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const taken = ", nics: [{address: 192.0.2.21/24}]"
		w.succeed(w.do(w.Context(), up(w.stackNamed("other", "name: db"+taken))))
		req := up(w.stack("name: first", "name: web"+taken))
		w.wantSays(w.untouched(func() report.Report {
			return w.do(w.Context(), req)
		}), "invalid_input", "db of stack other")
		req.Confined = true
		w.wantSays(w.do(w.Context(), req), "a VM outside this stack")
		w.up("name: web, nics: [{address: 192.0.2.21/24, vlan: 7}]")
	})
}

func TestAddressesCanChangeHandsWithinOneRun(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		at := func(name string, host int) string {
			return fmt.Sprintf("name: %s, on_change: reseed, nics: [{address: 192.0.2.%d/24}]", name, host)
		}
		w.up(at("a", 1), at("b", 2), at("old", 3))
		w.wantSays(w.tryUp(at("a", 1), at("b", 2), at("new", 3)), "old of stack shop", "--prune")
		w.prune(at("a", 2), at("b", 1), at("new", 3))
		w.succeed(w.power(engine.Restart, nil))
		w.up(at("a", 2), at("b", 1), at("new", 3))
		w.equal("the addresses", w.addressed(w.stack(at("a", 2), at("b", 1), at("new", 3))),
			map[string]string{"shop/a": "192.0.2.2", "shop/b": "192.0.2.1", "shop/new": "192.0.2.3"})

		w.must(w.sim.RestoreVM(w.vm("a").ID, 500))
		w.wantSays(w.untouched(func() report.Report {
			return w.succeed(w.tryUp(at("a", 2)))
		}), "VM 500", "192.0.2.2 too")
	})
}

// asReleased leaves the VM only what the first release would have written.
func (w *world) asReleased(name string) {
	vm := w.vm(name)
	line, _, _ := strings.Cut(vm.Config["description"], " instance=")
	w.must(w.sim.Configure(vm.ID, map[string]string{"description": line + " -->", "tags": "seedd;seedd-shop"}))
}

func TestTheAddressesOfTheFirstReleasesVMsAreNeitherWrittenNorPretendedToBeKnown(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = "name: web, nics: [{address: 192.0.2.10/24}]"
		w.up(entry)
		w.asReleased("web")
		w.untouched(func() report.Report { return w.up(entry) })
		w.wantSays(w.do(w.Context(), up(w.stackNamed("other", "name: db"+auto(5)))), "such as web of stack shop")
	})
}

func TestATagPolicyThatForbidsClaimsStopsNoStaticVM(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		withoutAudit(s)
		s.TagPolicy = pvesim.TagPolicy{Allow: "list", List: []string{"seedd", "seedd-shop"}}
	}), func(w *world) {
		const entry = "name: web, nics: [{address: 192.0.2.10/24}]"
		w.wantSays(w.up(entry), "tag policy")
		w.wantResults(w.untouched(func() report.Report { return w.up(entry) }), report.Unchanged)
	})
}

func TestAPlanNamesTheFileThatChangedAndWhyButNoSecret(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const text = `, user_data: "## template: go\n#cloud-config\npassword: {{ .Vars.word }}"`
		for _, test := range []struct{ before, after, want string }{
			{", user: a", ", user: hunter2", "user-data, by a change to user"},
			{", nics: [{dns: 192.0.2.1}]", ", nics: [{dns: 192.0.2.2}]", "network-config, by a change to nics"},
			{text + ", vars: {word: a}", text + ", vars: {word: hunter2}", "user-data, by a change to vars"},
			{`, vendor_data: "#!/bin/sh"`, `, vendor_data: "#!/bin/hunter2"`,
				"vendor-data, by a change to the text that the manifest gives"},
		} {
			w.up("name: web" + test.before)
			w.equal("the reason", w.plan("name: web, on_change: reseed" + test.after).VMs[0].Reason,
				"the seed files differ: "+test.want)
			w.down()
		}
		w.up("name: web")
		drift := w.plan("name: web, template: 9001, on_change: reseed").VMs[0].Error
		w.equal("what is said of a template", []bool{
			strings.HasSuffix(drift.Message, "stays as it is"), strings.Contains(drift.Hint, "reseed"),
		}, []bool{true, false})
	})
}
