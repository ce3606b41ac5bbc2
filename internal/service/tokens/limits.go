package tokens

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest"
)

// Limits are what a token's VMs may use. A key that the token's entry lacks is not in the maps, and sets no limit.
type Limits struct {
	Names  map[string][]string // patterns, by Pools, Templates, Storages, Bridges and Images
	Sums   map[string]int64    // over all its stacks, by MaxVMs, MaxCores, MaxMemory and MaxDisk; sizes are bytes
	MaxTTL time.Duration       // 0 for none
}

// The keys of the limits. Their comments are rows of docs/service.md.
const (
	Pools     = "pools"      // every VM must name one of these pools
	Images    = "images"     // the catalogue names and URLs that `image` may be; without this key, the catalogue
	Templates = "templates"  // what `template` may be. It does not limit `image`
	Storages  = "storages"   // where disks, images and seeds may go
	Bridges   = "bridges"    // what NICs may join, also the template's
	MaxTTL    = "max_ttl"    // every VM needs a `ttl` of at most this, and none may be protected
	MaxVMs    = "max_vms"    // the VMs in all its stacks, whoever made them
	MaxCores  = "max_cores"  // their cores, on all sockets
	MaxMemory = "max_memory" // their memory
	MaxDisk   = "max_disk"   // their disks. An image from a URL then needs `disk`
)

const nameCharacters = labelCharacters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ._/*"

// set reads one key. An empty value is an error, lest it be taken for no limit.
func (l *Limits) set(key string, value yaml.Node) error {
	var wanted string
	switch key {
	case Pools, Templates, Storages, Bridges:
		var patterns []string
		if value.Decode(&patterns) != nil || patterns == nil || len(patterns) < len(value.Content) ||
			!allConsistOf(patterns, nameCharacters) {
			wanted = `a list of names or patterns, such as ["ci-*"]`
		}
		l.Names[key] = patterns
	case Images:
		var patterns []string
		if value.Decode(&patterns) != nil || patterns == nil || len(patterns) < len(value.Content) ||
			slices.ContainsFunc(patterns, func(pattern string) bool { return !manifest.ValidImagePattern(pattern) }) {
			wanted = `a list of catalogue names or URLs with a path, such as ["debian-*", "https://example.org/*"]`
		}
		l.Names[key] = patterns
	case MaxVMs, MaxCores:
		number, err := strconv.ParseUint(value.Value, 10, 31)
		if l.Sums[key] = int64(number); err != nil {
			wanted = "a whole number"
		}
	case MaxMemory, MaxDisk:
		if l.Sums[key] = asInManifest("disk", value.Value).DiskBytes; l.Sums[key] == 0 {
			wanted = "a size with a unit, such as 64G"
		}
	case MaxTTL:
		if l.MaxTTL = asInManifest("ttl", value.Value).TTL; l.MaxTTL == 0 {
			wanted = "a duration, such as 90m or 7d"
		}
	default:
		return errEntryShape
	}
	if wanted != "" {
		return fmt.Errorf("%s must be %s", key, wanted)
	}
	return nil
}

// asInManifest reads a value as a manifest's key would. It returns the zero VM for a wrong one.
func asInManifest(key, text string) manifest.VM {
	stack, err := manifest.Read(manifest.Single(map[string][]string{"name": {"vm"}, key: {text}}),
		manifest.Options{Stack: "limits", Offline: true})
	if err != nil {
		return manifest.VM{}
	}
	return stack.VMs[0]
}

func allConsistOf(texts []string, characters string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !consistsOf(text, characters) })
}
