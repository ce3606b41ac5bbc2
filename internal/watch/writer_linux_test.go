package watch

import (
	"os"
	"syscall"
	"testing"
)

func TestAStalledWriterIsAwaited(t *testing.T) {
	r := newRig(t).start()
	file, err := os.Create(r.path("base"))
	r.must(err)
	defer file.Close()
	_, err = file.WriteString("#cloud-config\nhostname: half")
	r.must(err)
	r.put("shop.yaml", naming("base"))
	r.onlyRan()
	_, err = file.WriteString("-and-half\n")
	r.must(err)
	r.must(file.Close())
	r.applied("shop")
	r.onlyRan("up shop half-and-half")
}

func TestAPipeHoldsNothingUp(t *testing.T) {
	r := newRig(t)
	r.must(syscall.Mkfifo(r.path("pipe.yaml"), 0o644))
	r.start().refused("pipe", "not an ordinary file")
	r.onlyRan()
}
