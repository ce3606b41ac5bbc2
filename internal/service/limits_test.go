package service_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/service/jobs"
)

// limit gives the token for ci-* these limits, and returns its client.
func limit(t *testing.T, s *servicetest.Service, limits string) servicetest.Client {
	entry := fmt.Sprintf(`tokens: [{name: ci, token: %s, stacks: ["ci-*"], %s}]`, servicetest.CI, limits)
	must(t, os.WriteFile(s.Config.TokensFile, []byte(entry), 0o600))
	s.Reload()
	return s.As(servicetest.CI)
}

// refused checks that a plan and a job both fail for this reason, and that nothing is written.
func refused(t *testing.T, s *servicetest.Service, stack, body, why string) {
	t.Helper()
	ci, before := s.As(servicetest.CI), len(s.Journal())
	plan := ci.Do("POST /v1/stacks/"+stack+"/plan?prune=true", body).Problem(http.StatusForbidden, report.OverLimit)
	var got *report.Error
	if answer := ci.Do("PUT /v1/stacks/"+stack+"?prune=true&replace=true", body); answer.Status == http.StatusAccepted {
		got = ci.Ends(answer.Job(), jobs.Failed).Report.Error
	} else {
		problem := answer.Problem(http.StatusForbidden, report.OverLimit)
		got = problem.Failure()
	}
	if got.Code != report.OverLimit || got.Message != plan.Detail || !strings.Contains(got.Message, why) {
		t.Errorf("want %q, got %+v, and from the plan %q", why, got, plan.Detail)
	}
	if len(s.Journal()) != before {
		t.Errorf("it wrote %+v", s.Journal()[before:])
	}
}

func TestATokenUsesOnlyWhatItsEntryNames(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	for _, test := range []struct{ limits, keys, why string }{
		{"templates: [ubuntu-*]", "", "templates is [ubuntu-*], and web asks for debian-12"},
		{"templates: [debian-*]", "template: 9000", "asks for 9000"},
		{"templates: []", "", "templates is []"},
		{"pools: [ci]", "", "web names no pool"},
		{"pools: [ci]", "pool: ci/inner", "asks for ci/inner"},
		{"storages: [ceph]", "storage: local-lvm", "asks for local-lvm"},
		{"storages: [ceph]", "seed_storage: local", "asks for local"},
		{"storages: [local-lvm]", "", "storages is [local-lvm], and web asks for ceph"},
		{"storages: [local-lvm]", "clone: full", "asks for ceph"},
		{"bridges: [vmbr1]", "", "bridges is [vmbr1], and web asks for vmbr0"},
		{"bridges: [vmbr1]", "nics: [{vlan: 7}]", "asks for vmbr0"},
		{"bridges: [vmbr0]", "nics: [{}, {bridge: vmbr1}]", "asks for vmbr1"},
		{"max_ttl: 2h", "", "web has no ttl"},
		{"max_ttl: 2h", "ttl: 1d", "max_ttl is 2h0m0s, and web asks for 24h0m0s"},
		{"max_ttl: 2h", "ttl: 1h, protect: true", "web is protected"},
		{"max_memory: 64G", "count: 2, members: {2: {memory: 512G}}", "max_memory is 64G"},
		{"bridges: [vmbr0]", "count: 2, members: {2: {nics: [{bridge: vmbr1}]}}", "asks for vmbr1"},
		{"storages: [ceph]", "disks: [{name: data, size: 1G, storage: local-lvm}]", "asks for local-lvm"},
		{"max_disk: 10G", "disks: [{name: data, size: 7G}]", "max_disk is 10G, with 0 in use and 11G more"},
		{"max_disk: 10G", "disks: [{name: data, size: 1G, keep: true}]", "web keeps a disk"},
		{"max_ttl: 2h", "ttl: 1h, disks: [{name: data, size: 1G, keep: true}]", "web keeps a disk"},
		{"max_vms: 0", "", "max_vms is 0, with 0 in use and 1 more asked for"},
		{"max_disk: 1G", "", "max_disk is 1G, with 0 in use and 4G more asked for"},
		{"max_memory: 64G", "memory: 512G", "max_memory is 64G, with 0 in use and 512G more"},
	} {
		limit(t, s, test.limits)
		refused(t, s, "ci-1", servicetest.Manifest("name: web, "+test.keys), test.why)
	}

	limit(t, s, "max_memory: 64G")
	const base = "\nextends: [{text: 'defaults: {memory: 512G}'}]\n"
	refused(t, s, "ci-1", servicetest.Manifest("name: web")+base, "512G more")
	s.As(servicetest.CI).Do("POST /v1/stacks/ci-1/adopt?vm=web&vmid=100", servicetest.Manifest("name: web")).
		Problem(http.StatusForbidden, report.OverLimit)

	ci := limit(t, s, "templates: [debian-*], storages: [ceph*], bridges: [vmbr0], max_ttl: 1d")
	ci.Do("POST /v1/seeds?push=true&stack=ci-1&storage=local", servicetest.Manifest("name: web")).
		Problem(http.StatusForbidden, report.OverLimit)
	ci.Succeeds("POST /v1/seeds?push=true&stack=ci-1&storage=cephfs", servicetest.Manifest("name: web"))
	ci.Succeeds("PUT /v1/stacks/ci-1", servicetest.Manifest("name: web, ttl: 1d"))
	s.Holds("ci-1/web")
	limit(t, s, "templates: [], max_vms: 0").Succeeds("DELETE /v1/stacks/ci-1", servicetest.Manifest("name: web"))
	s.Holds()
}

func TestSumsCountAllOfATokensStacksAndNoOthers(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	ci, vms := limit(t, s, "max_vms: 3, max_cores: 8, max_memory: 8G, max_disk: 30G"), servicetest.Manifest
	s.Succeeds("PUT /v1/stacks/shop", vms("name: web, count: 4, cores: 8, memory: 16G"))
	s.Succeeds("PUT /v1/stacks/ci-1", vms("name: db, cores: 2, memory: 4G, disk: 10G, config: {sockets: 2}"))
	const web = "name: web, count: 2, cores: 2, memory: 2G, disk: 10G"
	ci.Succeeds("PUT /v1/stacks/ci-2", vms(web))

	refused(t, s, "ci-3", vms("name: one"), "max_vms is 3, with 3 in use and 1 more asked for")
	refused(t, s, "ci-2", vms("name: other"), "max_vms is 3")
	for change, why := range map[[2]string]string{
		{"cores: 2", "cores: 3"}:     "max_cores is 8, with 8 in use and 2 more",
		{"memory: 2G", "memory: 3G"}: "max_memory is 8G, with 8G in use and 2G more",
		{"disk: 10G", `disk: 11G, on_change: replace, user_data: "#!/bin/sh\n"`}: "max_disk is 30G, " +
			"with 30G in use and 2G more",
	} {
		refused(t, s, "ci-2", vms(strings.Replace(web, change[0], change[1], 1)), why)
	}

	limit(t, s, "max_vms: 1, max_cores: 1")
	ci.Succeeds("PUT /v1/stacks/ci-2?replace=true", vms(web+`, on_change: replace, user_data: "#!/bin/sh\n"`))
	ci.Succeeds("DELETE /v1/stacks/ci-2", "")
	limit(t, s, "max_vms: 3").Succeeds("PUT /v1/stacks/ci-3", vms("name: one, count: 2"))
}

func TestAVMThatCannotBeReadIsNotTakenForNothing(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	ci := limit(t, s, "max_memory: 64G")
	ci.Succeeds("PUT /v1/stacks/ci-1", servicetest.Manifest("name: web, memory: 64G, nodes: [pve3]"))
	must(t, s.SetNodeDown("pve3", true))
	job := ci.Ends(ci.Do("PUT /v1/stacks/ci-2", servicetest.Manifest("name: web, nodes: [pve1]")).Job(), jobs.Failed)
	if job.Report.Error.Code != report.NodeUnreachable || s.Count(pvesim.VMCreated) != 1 {
		t.Errorf("%+v", job.Report.Error)
	}
}

func TestLimitsHoldWhenRequestsRace(t *testing.T) { databasetest.Each(t, raceForRoom) }

func raceForRoom(t *testing.T, store databasetest.Store) {
	s := servicetest.Start(t, on(store))
	replicas := []servicetest.Client{limit(t, s, "max_vms: 6")}
	if store.URL != "" {
		replicas = append(replicas, limit(t, s.Serve(on(store)), "max_vms: 6"))
	}
	// No VM is made until every job has been judged.
	release, err := s.HoldLock(pvesim.Lock{Storage: "ceph"})
	must(t, err)
	var all []jobs.Job
	for i := range 12 {
		request := fmt.Sprint("PUT /v1/stacks/ci-", i)
		all = append(all, replicas[i%len(replicas)].Do(request, servicetest.Manifest("name: web, count: 2")).Job())
	}
	servicetest.Await(t, "nine refusals", func() bool {
		return strings.Count(string(s.Do("GET /v1/jobs?state=failed", "").Body), `"over_limit"`) >= 9
	})
	release()
	var want []string
	for _, job := range all {
		if s.Do("GET /v1/jobs/"+job.ID+"?wait=2m", "").Into(http.StatusOK, &job); job.State == jobs.Succeeded {
			want = append(want, job.Stack+"/web-1", job.Stack+"/web-2")
		}
	}
	if s.Holds(want...); len(want) != 6 {
		t.Errorf("%d VMs were made", len(want))
	}
}

func TestAQueuedJobIsHeldToItsTokenAsItIsByThen(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	for limits, want := range map[string]report.Code{
		"max_ttl: 1h": report.OverLimit, "read_only: true": report.MissingPrivilege,
	} {
		ci := limit(t, s, "max_vms: 9")
		first := s.Do("PUT /v1/stacks/ci-1", servicetest.Manifest("name: stuck, wait: agent")).Job()
		queued := ci.Do("PUT /v1/stacks/ci-1", servicetest.Manifest("name: web")).Job()
		limit(t, s, limits)
		s.Do("DELETE /v1/jobs/"+first.ID, "")
		if got := s.Ends(queued, jobs.Failed).Report.Error; got.Code != want {
			t.Errorf("%s: %+v", limits, got)
		}
	}
}

func TestAScopedTokenLearnsNothingOfOtherStacks(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	ci, id := s.As(servicetest.CI), "731337"
	s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: ledger, vmid: "+id))
	ask := func(name string) (answers string) {
		body := servicetest.Manifest("name: web, template: " + name)
		answers = ci.Do("POST /v1/stacks/ci-1/plan", body).Problem(http.StatusUnprocessableEntity,
			report.InvalidInput).Detail
		answers += ci.Ends(ci.Do("PUT /v1/stacks/ci-1", body).Job(), jobs.Failed).Report.Error.Message
		if manifest.ValidName(name) {
			answers += string(ci.Do("POST /v1/stacks/ci-1/plan-down", "vms: [{name: "+name+"}]").Body)
			answers += fmt.Sprint(ci.Succeeds("DELETE /v1/stacks/ci-1", "vms: [{name: "+name+"}]").VMs)
		}
		return strings.ReplaceAll(answers, name, "NAME")
	}
	for present, absent := range map[string]string{"ledger": "wallet", id: "731338"} {
		if got, want := ask(present), ask(absent); got != want || !strings.Contains(got, "for web") {
			t.Errorf("of a VM that exists: %s\nof one that does not: %s", got, want)
		}
	}
}
