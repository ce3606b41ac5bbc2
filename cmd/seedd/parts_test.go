//go:build unix

package main

import (
	"fmt"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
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
	local := p.withoutServer(s)
	body := fmt.Sprintf("%sextends: {text: %q}", overlay, fmt.Sprintf(base, fmt.Sprintf("{text: %q}", part)))
	seen := map[pvesim.Medium]bool{}
	for _, door := range []func(){
		func() { local.begin("up base.yaml prod.yaml").exits(0) },
		func() { p.begin("up base.yaml prod.yaml").exits(0) },
		func() { s.Succeeds("PUT /v1/stacks/shop", body) },
		func() { p.dropInto(s) },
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
