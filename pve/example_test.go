package pve_test

import (
	"context"
	"fmt"
	"log"

	"seedd/internal/pvesim"
	"seedd/pve"
)

func Example() {
	cluster, err := pvesim.New(pvesim.Default())
	if err != nil {
		log.Panic(err)
	}
	defer cluster.Close()

	// For a real cluster, take the configuration from pve.ConfigFromEnv(os.Getenv).
	client, err := pve.New(pve.Config{
		Endpoints: cluster.Endpoints(), Token: cluster.Token(), Transport: cluster.Transport(),
	})
	if err != nil {
		log.Panic(err)
	}
	ctx, template := context.Background(), pve.VMRef{Node: "pve1", VMID: 9000}
	for range 2 {
		task, err := client.Clone(ctx, template, pve.CloneOptions{VMID: 100, Name: "web"})
		if err == nil {
			_, err = client.Wait(ctx, task)
		}
		fmt.Println("cloned:", err == nil, "exists already:", pve.KindOf(err) == pve.VMExists)
	}
	// Output:
	// cloned: true exists already: false
	// cloned: false exists already: true
}
