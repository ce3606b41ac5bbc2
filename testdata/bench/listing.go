package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"seedd/internal/pvesim"
)

// listing has each VM's address come from its agent, which takes the most requests. Its last VM's agent is dead.
func (b bench) listing() (results []result, err error) {
	const vms, limit, deadAgent = 200, 2*200 + 20, 3 * time.Second
	scenario := withProfile(pvesim.Instant())
	scenario.Latency.Request = pvesim.Fast().Request
	scenario.Guests = []pvesim.Guest{{Name: "dead", NoAgent: true}}
	c, err := b.newCluster(scenario)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	commands := []string{"ls", "inventory --allow-missing"}
	took := map[string]time.Duration{}
	for _, entry := range []string{fmt.Sprint("name: web, count: ", vms-1), "name: dead"} {
		path := filepath.Join(b.dir, "listing.yaml")
		text := "stack: fleet\nvms: [{template: debian-12, " + entry + "}]"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
		if _, err := c.run(b.seedd, "up", path); err != nil {
			return nil, err
		}
		for _, command := range commands {
			before := len(c.Requests())
			used, err := c.run(b.seedd, strings.Fields(command)...)
			if err != nil {
				return nil, err
			}
			sound, again := took[command]
			if took[command] = used.wall; !again {
				continue
			}
			requests, cost := len(c.Requests())-before, used.wall-sound
			results = append(results, result{
				strings.Fields(command)[0] + ", 200 VMs", "",
				fmt.Sprintf("at most %d requests; 3 s for a dead agent", limit),
				fmt.Sprintf("%d requests; %s, and %s more for it", requests, show(sound), show(cost)),
				judge(requests <= limit && requests >= 2*vms && cost <= deadAgent),
			})
		}
	}
	return results, nil
}
