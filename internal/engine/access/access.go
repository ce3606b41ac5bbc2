// Package access knows which privileges a plan needs, and asks the cluster whether the token has them.
package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"seedd/internal/report"
	"seedd/internal/report/diagnosis"
	"seedd/pve"
)

// Need is met by any of its privileges on any of its paths. The first of each is the one to grant.
type Need struct {
	Paths      []string
	Privileges []string
	Why        string
}

const (
	allVMs    = "/vms"
	allNodes  = "/nodes"
	zones     = "/sdn/zones/"
	plainZone = zones + "localnetwork/"
)

// VMPath returns the path of a VM or a template.
func VMPath(vmid int) string { return allVMs + "/" + strconv.Itoa(vmid) }

// StoragePath returns the path of a storage.
func StoragePath(name string) string { return "/storage/" + name }

// BridgePath returns the path of a bridge that belongs to no SDN zone.
func BridgePath(name string) string { return plainZone + name }

// Missing asks, as the token and on the real paths, and returns the needs that are not met.
// It tries each need's later paths only if the earlier ones fail, so a fleet under one rule costs one request.
func Missing(ctx context.Context, client *pve.Client, needs []Need) ([]Need, error) {
	granted := map[string]pve.Privileges{}
	needs = slices.Clone(needs)
	for round := 0; ; round++ {
		paths := map[string]bool{}
		for _, need := range needs {
			if round < len(need.Paths) && granted[need.Paths[round]] == nil {
				paths[need.Paths[round]] = true
			}
		}
		if len(paths) == 0 && !slices.ContainsFunc(needs, func(n Need) bool { return round < len(n.Paths) }) {
			return withoutVirtualNetworks(ctx, client, needs)
		}
		if err := ask(ctx, client, slices.Collect(maps.Keys(paths)), granted); err != nil {
			return nil, err
		}
		needs = slices.DeleteFunc(needs, func(n Need) bool { return n.metBy(granted) })
	}
}

func ask(ctx context.Context, client *pve.Client, paths []string, granted map[string]pve.Privileges) error {
	paths, err := askForManyVMs(ctx, client, paths, granted)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, path := range paths {
		group.Go(func() error {
			reply, err := client.Permissions(ctx, path)
			mu.Lock()
			defer mu.Unlock()
			granted[path] = pve.Privileges{}
			maps.Copy(granted[path], reply[path])
			return err
		})
	}
	return group.Wait()
}

// askForManyVMs spares a fleet a request for each VM, and returns the paths that must still be asked for.
func askForManyVMs(
	ctx context.Context, client *pve.Client, paths []string, granted map[string]pve.Privileges,
) ([]string, error) {
	const many = 8
	isVM := func(path string) bool { return strings.HasPrefix(path, allVMs+"/") }
	if len(paths)-len(slices.DeleteFunc(slices.Clone(paths), isVM)) <= many {
		return paths, nil
	}
	// This has every VM with a rule or a pool of its own. The others inherit, unless a rule stops at /vms.
	rules, err := client.Permissions(ctx, "")
	inherits := len(rules[allVMs]) > 0 && !slices.Contains(slices.Collect(maps.Values(rules[allVMs])), false)
	return slices.DeleteFunc(paths, func(path string) bool {
		if granted[path] = rules[path]; granted[path] == nil && inherits && isVM(path) {
			granted[path] = rules[allVMs]
		}
		return granted[path] != nil
	}), err
}

func (n Need) metBy(granted map[string]pve.Privileges) bool {
	for _, path := range n.Paths {
		for _, privilege := range n.Privileges {
			propagates, ok := granted[path][privilege]
			if ok && (propagates || (path != allVMs && path != allNodes)) {
				return true
			}
		}
	}
	return false
}

// withoutVirtualNetworks drops the bridges that may be networks of an SDN zone on which the token has the grant.
// A bridge's name does not tell its zone, and refusing a token that would work is the worse mistake.
func withoutVirtualNetworks(ctx context.Context, client *pve.Client, needs []Need) ([]Need, error) {
	isBridge := func(n Need) bool { return strings.HasPrefix(n.Paths[0], plainZone) }
	if !slices.ContainsFunc(needs, isBridge) {
		return needs, nil
	}
	rules, err := client.Permissions(ctx, "")
	return slices.DeleteFunc(needs, func(n Need) bool {
		for path, granted := range rules {
			zone, network, _ := strings.Cut(strings.TrimPrefix(path, zones), "/")
			_, uses := granted["SDN.Use"]
			below := func(path string) bool { return strings.HasPrefix(path+"/", plainZone+network+"/") }
			if isBridge(n) && uses && strings.HasPrefix(path, zones) && zone != "localnetwork" &&
				(network == "" || slices.ContainsFunc(n.Paths, below)) {
				return true
			}
		}
		return false
	}), err
}

// Grant is what to give on one path.
type Grant = diagnosis.Grant

// Grants returns the fewest privileges that meet the needs, by path.
func Grants(needs []Need) []Grant {
	// Needs that leave no choice go first, since their grants may meet the others too.
	needs = slices.Clone(needs)
	slices.SortStableFunc(needs, func(a, b Need) int {
		return cmp.Or(len(a.Privileges)-len(b.Privileges), len(a.Paths)-len(b.Paths))
	})
	given, reasons := map[string]pve.Privileges{}, map[string][]string{}
	for _, need := range needs {
		path := need.Paths[0]
		if need.metBy(given) {
			continue
		}
		if given[path] == nil {
			given[path] = pve.Privileges{}
		}
		given[path][need.Privileges[0]] = true
		if need.Why != "" && !slices.Contains(reasons[path], need.Why) {
			reasons[path] = append(reasons[path], need.Why)
		}
	}
	var grants []Grant
	for _, path := range slices.Sorted(maps.Keys(given)) {
		privileges := slices.Sorted(maps.Keys(given[path]))
		grants = append(grants, Grant{Path: path, Privileges: privileges, Why: reasons[path]})
	}
	return grants
}

// Beyond returns the needs that granting the others would not meet.
func Beyond(needs, others []Need) []Need {
	given := map[string]pve.Privileges{}
	for _, grant := range Grants(others) {
		given[grant.Path] = pve.Privileges{}
		for _, privilege := range grant.Privileges {
			given[grant.Path][privilege] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(needs), func(n Need) bool { return n.metBy(given) })
}

// Refusal returns the error for a run that lacks privileges.
func Refusal(user string, missing []Need) *report.Error {
	const shown = 6
	var parts []string
	for _, grant := range Grants(missing) {
		parts = append(parts, strings.Join(grant.Privileges, ", ")+" on "+grant.Path)
	}
	if len(parts) > shown {
		parts = append(parts[:shown], fmt.Sprintf("more on %d other paths", len(parts)-shown))
	}
	return report.Errorf(report.MissingPrivilege, "%s lacks %s", user, strings.Join(parts, "; ")).
		Fix("seedd doctor MANIFEST prints the pveum commands that grant them")
}
