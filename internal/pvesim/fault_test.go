package pvesim_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

func withFault(f pvesim.Fault) pvesim.Scenario {
	s := pvesim.Default()
	s.Faults = []pvesim.Fault{f}
	return s
}

func TestEachFaultGivesItsAnswerAndItsEffect(t *testing.T) {
	for _, tc := range []struct {
		fault   pvesim.Fault
		outcome string
		cloned  bool
	}{
		{pvesim.Fault{Kind: pvesim.LoseRequest}, "EOF", false},
		{pvesim.Fault{Kind: pvesim.LoseReply}, "EOF", true},
		{pvesim.Fault{Kind: pvesim.HopRefused}, "595 Connection refused", false},
		{pvesim.Fault{Kind: pvesim.HopTimeout}, "596 Connection timed out", true},
		{pvesim.Fault{Kind: pvesim.HopLate}, "596 Connection timed out", true},
		{pvesim.Fault{Kind: pvesim.Refuse, Status: 596, Message: "certificate verify failed"},
			"596 certificate verify failed", false},
		{pvesim.Fault{Kind: pvesim.NoWorker}, "500 got no worker upid", false},
		{pvesim.Fault{Kind: pvesim.TaskListLock}, ".active.lock' - got timeout", true},
		{pvesim.Fault{Kind: pvesim.KillTask, After: time.Millisecond}, "unexpected status", false},
		{pvesim.Fault{Kind: pvesim.FailTask, Message: "no luck"}, "no luck", false},
		{pvesim.Fault{Kind: pvesim.WarnTask, Message: "careful"}, "WARNINGS: 1", true},
		{pvesim.Fault{Kind: pvesim.DiskFull}, "No space left on device", false},
	} {
		t.Run(string(tc.fault.Kind), func(t *testing.T) {
			tc.fault.Path, tc.fault.Nth = "/clone$", 1
			simulate(t, withFault(tc.fault), func(t *testing.T, sim *pvesim.Cluster, c *client) {
				c.fail(c.clone(9000, 100), tc.outcome)
				sim.Wait()
				_, cloned := sim.State().VM(100)
				wantEqual(t, "the VM's existence", cloned, tc.cloned)
				wantEqual(t, "the logged fault", sim.Requests()[0].Fault, tc.fault.Kind)
				c.succeed(c.clone(9000, 101))
			})
		})
	}
}

func TestALateHopAppliesItsWriteAfterTheClientWasRefused(t *testing.T) {
	s := withFault(pvesim.Fault{Kind: pvesim.HopLate, Method: http.MethodPut})
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.fail(c.put(vmPath("pve1", 9000)+"/config", "cores=8"), "596")
		wantEqual(t, "cores at the refusal", c.config(vmPath("pve1", 9000))["cores"], "1")
		sim.Wait()
		wantEqual(t, "cores later", c.config(vmPath("pve1", 9000))["cores"], "8")
	})
}

func TestARequestGoesOnWhenItsClientHasGone(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		req, err := http.NewRequestWithContext(ctx, http.MethodDelete, sim.Endpoint()+"/api2/json"+vmPath("pve1", 9001),
			nil)
		check(t, err)
		req.Header = c.header
		c.fail(c.do(req), "deadline exceeded")
		sim.Wait()
		wantEqual(t, "the number of VMs", len(sim.State().VMs), 1)
	})
}

func TestOneSeedStrikesTheSameRequestsEveryTime(t *testing.T) {
	struck := func(seed uint64) (pattern string) {
		s := withFault(pvesim.Fault{Kind: pvesim.HopRefused, Rate: 0.25})
		s.Seed = seed
		simulate(t, s, func(_ *testing.T, _ *pvesim.Cluster, c *client) {
			for range 200 {
				pattern += fmt.Sprint(c.get("/version").status / 500)
			}
		})
		return pattern
	}
	first := struck(7)
	wantEqual(t, "a second run", struck(7), first)
	wantEqual(t, "another seed's sameness", struck(8) == first, false)
	if n := strings.Count(first, "1"); n < 30 || n > 70 {
		t.Errorf("%d of 200 requests were struck at a rate of a quarter", n)
	}
}

func TestAKilledCloneLeavesEveryStageOfItsWork(t *testing.T) {
	simulate(t, withFault(pvesim.Fault{Kind: pvesim.KillTask}), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		var remains []string
		for id := 100; id < 130; id++ {
			c.fail(c.clone(9000, id, "name=web"), "unexpected status")
			vm, exists := sim.State().VM(id)
			remains = append(remains, fmt.Sprintf("exists=%t lock=%s name=%s.", exists, vm.Config["lock"], vm.Name))
			time.Sleep(3 * time.Minute) // A dead task's cluster lock expires.
		}
		for _, stage := range []string{"exists=false", "lock=clone name=.", "lock=clone name=web.", "lock= name=web."} {
			wantSome(t, remains, stage)
		}
	})
}

func TestAFlippedBitShowsInTheHashAlone(t *testing.T) {
	simulate(t, withFault(pvesim.Fault{Kind: pvesim.FlipBit}), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		for _, iso := range [][]byte{[]byte("small"), slices.Repeat([]byte("big"), 2<<20)} {
			c.succeed(c.upload("pve1", "local", "a.iso", iso))
			wantEqual(t, "the listed size", c.isos("pve1", "local")["local:iso/a.iso"], len(iso))
			c.fail(c.hashCheck("pve1", "local", "a.iso", iso), "checksum mismatch")
			wantEqual(t, "whether the bytes were kept", sim.State().ISOs[0].Bytes() != nil, len(iso) < 4<<20)
		}
	})
}

func TestADroppedEntryIsStillThere(t *testing.T) {
	s := withFault(pvesim.Fault{Kind: pvesim.DropEntry, Nth: 1})
	simulate(t, s, func(t *testing.T, _ *pvesim.Cluster, c *client) {
		c.succeed(c.upload("pve1", "cephfs", "a.iso", []byte("a")))
		wantEqual(t, "the first listing's length", len(c.isos("pve1", "cephfs")), 0)
		wantEqual(t, "the second listing's length", len(c.isos("pve1", "cephfs")), 1)
	})
}

func TestALateFinalNewlineCanEndOKWithNoFile(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		var outcomes []string
		for i := range 200 {
			contentType, body := uploadForm(seedName(i), []byte("seed"), sum([]byte("seed")))
			req, err := http.NewRequest(http.MethodPost,
				sim.Endpoint()+"/api2/json"+storagePath("pve1", "local")+"/upload", inTwoReads(body, "\r\n"))
			check(t, err)
			req.Header, req.ContentLength = c.header.Clone(), int64(len(body)+2)
			req.Header.Set("Content-Type", contentType)
			exit := c.finish(c.do(req))
			sim.Wait()
			_, stored := sim.State().ISO("pve1", "local:iso/"+seedName(i))
			outcomes = append(outcomes, fmt.Sprintf("ok=%t stored=%t", exit == "OK", stored))
		}
		for _, outcome := range []string{"ok=true stored=true", "ok=true stored=false", "ok=false stored=true",
			"ok=false stored=false"} {
			wantSome(t, outcomes, outcome)
		}
	})
}

func inTwoReads(first []byte, second string) io.Reader {
	return io.MultiReader(bytes.NewReader(first), strings.NewReader(second))
}

func TestAHeldLockComesAndGoesOnTheScenariosClock(t *testing.T) {
	s := pvesim.Default()
	s.Locks = []pvesim.Lock{{Pools: true, After: time.Minute, For: time.Minute}}
	s.VMs = []pvesim.VM{{ID: 100, Count: 3}}
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.succeed(c.delete(vmPath("pve1", 100)))
		time.Sleep(time.Minute)
		c.fail(c.delete(vmPath("pve1", 101)), "cfs-lock 'file-user_cfg' error: got lock request timeout")
		stub, _ := sim.State().VM(101)
		wantEqual(t, "the stub's lock", stub.Config["lock"], "destroyed")
		time.Sleep(time.Minute)
		c.succeed(c.delete(vmPath("pve1", 102)))
	})
}
