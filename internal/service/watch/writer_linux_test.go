package watch

import (
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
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

// A write lease, such as Samba takes, fails a read as the wrong owner would, and does so for root too.
func TestAFileIsAppliedOnceItCanBeRead(t *testing.T) {
	r := newRig(t)
	r.rescan = 200 * time.Millisecond
	r.put("shop.yaml", inline("a"))
	file, err := os.Open(r.path("shop.yaml"))
	r.must(err)
	defer file.Close()
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	r.must(err)
	r.start().refused("shop", "cannot use it")
	r.must(file.Close())
	r.applied("shop")
}

func TestAPipeHoldsNothingUp(t *testing.T) {
	r := newRig(t)
	r.must(syscall.Mkfifo(r.path("pipe.yaml"), 0o644))
	r.start().refused("pipe", "not an ordinary file")
	r.onlyRan()
}
