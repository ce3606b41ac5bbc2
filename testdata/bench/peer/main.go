// Command peer does the benchmark's work with go-proxmox, as that library's documentation shows:
// clone, CloudInit and start, ten VMs at a time, with each task polled once a second.
//
//	peer DIR
//
// DIR holds a folder of NoCloud files for each VM. The number of repeated steps is printed.
//
// The peer is given every advantage that needs no change to the library. It is told the template, nodes, ids and
// storage, renders nothing, leaves the template's cloud-init drive in place, verifies nothing, and may repeat a
// step that fails.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/luthermonson/go-proxmox"
)

const (
	atOnce   = 10
	attempts = 10
)

type peer struct {
	client   *proxmox.Client
	dir      string
	repeated atomic.Int64
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: peer DIR")
	}
	vms, err := os.ReadDir(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	id, secret, _ := strings.Cut(os.Getenv("PROXMOX_VE_API_TOKEN"), "=")
	p := peer{dir: os.Args[1], client: proxmox.NewClient(os.Getenv("PROXMOX_VE_ENDPOINT")+"/api2/json",
		proxmox.WithAPIToken(id, secret),
		proxmox.WithRootCAFile(os.Getenv("PROXMOX_VE_CA_FILE")),
		proxmox.WithTimeout(30*time.Second),
	)}
	var running sync.WaitGroup
	slots, failures := make(chan struct{}, atOnce), make([]error, len(vms))
	for i, vm := range vms {
		slots <- struct{}{}
		running.Go(func() {
			failures[i] = p.create(context.Background(), vm.Name(), 1000+i, fmt.Sprint("pve", 1+i%3))
			<-slots
		})
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.repeated.Load())
}

func (p *peer) create(ctx context.Context, name string, id int, node string) error {
	files := map[string]string{}
	for _, file := range []string{"user-data", "meta-data", "network-config"} {
		content, err := os.ReadFile(filepath.Join(p.dir, name, file))
		if err != nil {
			return err
		}
		files[file] = string(content)
	}
	wait := func(task *proxmox.Task, err error) error {
		if err != nil {
			return err
		}
		return task.Wait(ctx, time.Second, 5*time.Minute)
	}
	template, vm := p.client.NodeRef("pve1").VirtualMachineRef(9000), p.client.NodeRef(node).VirtualMachineRef(id)
	return p.inOrder(
		func() error {
			_, task, err := template.Clone(ctx,
				&proxmox.VirtualMachineCloneOptions{NewID: id, Name: name, Target: node})
			return wait(task, err)
		},
		func() error {
			return vm.CloudInit(ctx, "ide0", files["user-data"], files["meta-data"], "", files["network-config"],
				proxmox.WithCloudInitStorage("cephfs"))
		},
		func() error { return wait(vm.Start(ctx)) },
	)
}

func (p *peer) inOrder(steps ...func() error) error {
	for _, step := range steps {
		err := step()
		for attempt := 1; err != nil && attempt < attempts; attempt++ {
			p.repeated.Add(1)
			err = step()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
