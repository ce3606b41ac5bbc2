//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/watch"
)

// crowd is clients that send two jobs for each stack: one VM, then two. Both prune, so a pair that ran in the
// wrong order would destroy a VM.
type crowd struct {
	t       *testing.T
	cluster servicetest.Cluster
	stacks  int
	done    sync.WaitGroup
}

func sendCrowd(t *testing.T, cluster servicetest.Cluster, clients, total int, servers ...servicetest.Client) *crowd {
	c := &crowd{t: t, cluster: cluster, stacks: total / 2}
	t.Cleanup(c.done.Wait)
	for client := range clients {
		c.done.Go(func() {
			for stack := client; stack < c.stacks; stack += clients {
				var job jobs.Job
				for count := 1; count <= 2; count++ {
					job = c.insist(servers, client+count, fmt.Sprintf("PUT /v1/stacks/s%d?prune=true", stack),
						servicetest.Manifest(fmt.Sprint("name: web, count: ", count)),
						"Idempotency-Key", fmt.Sprint(stack, " ", count))
				}
				for !job.Ended() && t.Context().Err() == nil {
					job = c.insist(servers, client, "GET /v1/jobs/"+job.ID+"?wait=1m", "")
				}
			}
		})
	}
	return c
}

// insist tries the servers in turn until one answers.
func (c *crowd) insist(servers []servicetest.Client, turn int, request, body string, headers ...string) (job jobs.Job) {
	servicetest.Await(c.t, "an answer", func() bool {
		turn++
		answer, err := servers[turn%len(servers)].Try(request, body, headers...)
		if err == nil && (answer.Status > http.StatusAccepted || json.Unmarshal(answer.Body, &job) != nil) {
			c.t.Errorf("%s: %s", request, answer.Body)
			job.State = jobs.Failed
		}
		return err == nil || c.t.Context().Err() != nil
	})
	return job
}

// awaitShare returns when that share of the VMs has been begun, and so while jobs are running.
func (c *crowd) awaitShare(part, of int) {
	servicetest.Await(c.t, "clones", func() bool { return c.cluster.Count(pvesim.VMReserved)*of >= 2*c.stacks*part })
}

// check wants each job once and succeeded, and each VM made once.
func (c *crowd) check(server servicetest.Client) {
	c.done.Wait()
	var page wire.JobPage
	server.Do("GET /v1/jobs?limit=500", "").Into(http.StatusOK, &page)
	resumed := 0
	for _, job := range page.Jobs {
		if job.State != jobs.Succeeded {
			c.t.Errorf("%s", server.Do("GET /v1/jobs/"+job.ID, "").Body)
		}
		resumed += min(job.Attempts-1, 1)
	}
	var want []string
	for stack := range c.stacks {
		want = append(want, fmt.Sprintf("s%d/web-1", stack), fmt.Sprintf("s%d/web-2", stack))
	}
	c.cluster.Holds(want...)
	made, destroyed := c.cluster.Count(pvesim.VMCreated), c.cluster.Count(pvesim.VMDestroyed)
	c.t.Logf("%d jobs, %d of them resumed; %d VMs made and %d destroyed", len(page.Jobs), resumed, made, destroyed)
	if len(page.Jobs) != len(want) || resumed == 0 || made != len(want) || destroyed != 0 {
		c.t.Errorf("want %d jobs, some resumed, as many VMs made, and none destroyed", len(want))
	}
}

func surviveKills(t *testing.T, clients, total, kills int) *daemon {
	cluster := servicetest.NewCluster(t, pvesim.Fast())
	d := startDaemon(t, cluster, "--verbose")
	crowd := sendCrowd(t, cluster, clients, total, d.Client)
	for kill := 1; kill <= kills; kill++ {
		crowd.awaitShare(kill, kills+1)
		d.end(syscall.SIGKILL)
		d.start()
		t.Logf("kill %d: a job was running again %v after the restart", kill,
			d.awaitLog("job started").Time.Sub(d.began).Round(time.Millisecond))
	}
	crowd.check(d.Client)
	return d
}

func TestAcceptedJobsSurviveAKill(t *testing.T) {
	t.Parallel()
	if status := surviveKills(t, 4, 8, 1).end(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

// dropFiles writes every tenth file in pieces, each of which would be a valid manifest of other VMs.
func dropFiles(t *testing.T, files int, pauses ...time.Duration) {
	cluster, dir := servicetest.NewCluster(t, pvesim.Instant()), t.TempDir()
	d := startDaemon(t, cluster, "--watch", dir, "--verbose")
	var writers sync.WaitGroup
	var want []string
	for i := range files {
		want = append(want, fmt.Sprintf("s%d/web", i))
		pieces, pause := []string{servicetest.Manifest("name: web")}, time.Duration(0)
		if i%10 == 0 {
			start := strings.Replace(pieces[0], "{name: web}\n", "name: w", 1)
			pieces, pause = []string{start, "e", "b"}, pauses[i/10%len(pauses)]
		}
		writers.Go(func() {
			if err := writeSlowly(filepath.Join(dir, fmt.Sprintf("s%d.yaml", i)), pieces, pause); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	for i := range files {
		status := servicetest.AwaitStatus(t, dir, fmt.Sprint("s", i), watch.Status.Ended)
		if status.State != jobs.Succeeded {
			t.Errorf("%+v: %+v", status, status.Report)
		}
	}
	cluster.Holds(want...)

	// A restart applies nothing again. The last file shows that the directory has been gone through.
	d.end(syscall.SIGKILL)
	d.start()
	if err := os.WriteFile(filepath.Join(dir, "last.yaml"), []byte(servicetest.Manifest("name: web")),
		0o644); err != nil {
		t.Fatal(err)
	}
	servicetest.AwaitStatus(t, dir, "last", watch.Status.Ended)
	var page wire.JobPage
	if d.Do("GET /v1/jobs?limit=500", "").Into(http.StatusOK, &page); len(page.Jobs) != files+1 {
		t.Errorf("%d jobs for %d files", len(page.Jobs), files+1)
	}
}

func writeSlowly(path string, pieces []string, pause time.Duration) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for i, piece := range pieces {
		if i > 0 {
			<-time.After(pause)
		}
		if _, err := file.WriteString(piece); err != nil {
			return err
		}
	}
	return nil
}

func TestFilesDroppedTogetherAreAppliedOnceAndWhole(t *testing.T) {
	t.Parallel()
	dropFiles(t, 4, 100*time.Millisecond)
}
