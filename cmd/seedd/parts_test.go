//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service/jobs"
	"seedd/internal/service/watch"
)

func TestPartsAndOverlaysGiveTheSameSeedThroughEveryDoor(t *testing.T) {
	t.Parallel()
	const (
		part = "#cloud-config\nruncmd: [echo é]\n"
		base = "stack: dev\ndefaults: {template: debian-12, user: ops, user_data_parts: [%s]}\n" +
			"vms: [{name: web, count: 3}]\n"
		overlay = "stack: shop\n" +
			"vms: [{name: web, count: 1, members: {1: {cores: 3, user_data_parts: {text: '#!/bin/sh'}}}}]\n"
	)
	s := servicetest.Start(t)
	p := newPipeline(t, s.Client, map[string]string{
		"part.yaml": part, "base.yaml": fmt.Sprintf(base, "part.yaml"), "prod.yaml": overlay,
		"seedd.yaml": "extends: [base.yaml, prod.yaml]\n",
	})
	local := p
	local.env = []string{
		"PROXMOX_VE_ENDPOINT=" + s.Endpoint(), "PROXMOX_VE_API_TOKEN=" + s.Cluster.Token(),
		"PROXMOX_VE_FINGERPRINT=" + s.Fingerprint(),
	}
	body := fmt.Sprintf("%sextends: {text: %q}", overlay, fmt.Sprintf(base, fmt.Sprintf("{text: %q}", part)))
	seen := map[pvesim.Medium]bool{}
	for _, door := range []func(){
		func() { local.begin("up base.yaml prod.yaml").exits(0) },
		func() { p.begin("up base.yaml prod.yaml").exits(0) },
		func() { s.Succeeds("PUT /v1/stacks/shop", body) },
		func() {
			if err := os.CopyFS(filepath.Join(s.Config.Watch, "shop"), os.DirFS(p.dir)); err != nil {
				t.Fatal(err)
			}
			servicetest.AwaitStatus(t, s.Config.Watch, "shop", func(status watch.Status) bool {
				return status.State == jobs.Succeeded
			})
		},
	} {
		door()
		s.Holds("shop/web-1")
		vms := s.State().VMs
		vm := vms[len(vms)-1]
		if seen[vm.Media[0]] = true; vm.Config["cores"] != "3" {
			t.Errorf("got %v", vm.Config)
		}
		p.begin("down base.yaml prod.yaml --yes").exits(0)
		s.Holds()
	}
	if len(seen) != 1 {
		t.Errorf("seeds: %+v", seen)
	}
}
