package doctor_test

import (
	"testing"

	"seedd/internal/dev/imagetest"
	"seedd/internal/engine/doctor"
	"seedd/internal/pvesim"
)

func TestFollowingTheDoctorSufficesForAnImage(t *testing.T) {
	for _, keys := range []string{
		"pool: shop, storage: ceph", "storage: local-lvm, image_storage: local, nodes: pve2",
	} {
		at(t, scenario(pvesim.V9), func(s *site) {
			text := "stack: shop\nvms: [{name: web, image: debian-13, wait: address, " + keys + "}]"
			s.web.Publish("debian-13", imagetest.Qcow2("debian", 3<<30))
			s.follow(text, 0)
			if asked := s.web.Asked(); len(asked)+len(s.writes()) > 0 {
				t.Errorf("the doctor fetched %q, and wrote %v", asked, s.writes())
			}
			s.succeeds(s.up(text))
			if vms := s.members(); len(vms) != 1 || !vms[0].Running || len(s.State().Imports) > 0 {
				t.Errorf("after up: %+v", s.State())
			}
			s.says(s.examine(text), "privileges", doctor.Passed)
			s.succeeds(s.down())
		})
	}
}
