package service_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seedd/internal/dev/imagetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/report"
	"seedd/internal/service"
)

func TestATokenUsesOnlyTheImagesThatItsEntryAllows(t *testing.T) {
	t.Parallel()
	var web imagetest.Web
	image := imagetest.Qcow2("own", 3<<30)
	web.Put("https://example.org/images/own.img", image)
	web.Publish("debian-13", imagetest.Qcow2("debian", 3<<30))
	s := servicetest.Start(t, func(c *service.Config) { c.Engine.Web.Transport = &web })
	s.SetWeb(&web)
	url := "image: 'https://example.org/images/own.img', image_checksum: sha256:" + imagetest.SHA256(image)
	for _, test := range []struct{ limits, keys, why string }{
		{"max_vms: 9", url, "without images it has only the catalogue"},
		{"images: ['https://example.org/other/*']", url, "asks for https://example.org/images/own.img"},
		{"images: [ubuntu-*]", "image: debian-13", "images is [ubuntu-*], and web asks for debian-13"},
		{"images: []", "image: debian-13", "images is []"},
		{"storages: [ceph]", "image: debian-13, image_storage: local", "asks for local"},
		{"storages: [ceph]", "image: debian-13", "asks for cephfs"},
		{"storages: [cephfs]", "image: debian-13", "asks for ceph"},
		{"max_disk: 10G", "image: debian-13", "20G more asked for"},
		{"max_disk: 1T, images: ['https://example.org/*']", url, "no disk"},
	} {
		limit(t, s, test.limits)
		refused(t, s, "ci-1", servicetest.Manifest("name: web, "+test.keys), test.why)
	}
	if asked := web.Asked(); len(asked) > 0 {
		t.Errorf("it fetched %q", asked)
	}
	limit(t, s, "max_vms: 9").Succeeds("PUT /v1/stacks/ci-1", servicetest.Manifest("name: web, image: debian-13"))
	limit(t, s, "images: ['https://example.org/images/*']").
		Succeeds("PUT /v1/stacks/ci-2", servicetest.Manifest("name: web, "+url))
	s.Holds("ci-1/web", "ci-2/web")
}

func TestNoClientNamesAnImageOnTheServer(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	there := filepath.Join(s.Config.Watch, "disk.raw")
	must(t, os.WriteFile(there, imagetest.Raw(1024), 0o600))
	for _, path := range []string{there, there + ".missing", "./disk.raw"} {
		problem := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web, image: '"+path+"'")).
			Problem(http.StatusUnprocessableEntity, report.InvalidInput)
		if found := problem.Failure().Findings; len(found) != 1 || !strings.Contains(found[0].Message, "name a file") {
			t.Errorf("%s: %+v", path, problem)
		}
	}
	s.Holds()
}
