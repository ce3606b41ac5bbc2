package pvesim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Load reads a scenario file. Keys that it leaves out keep their [Default], lists replace the default ones, and
// unknown keys are errors.
func Load(file string) (Scenario, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Scenario{}, err
	}
	s, err := parseScenario(data)
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

func parseScenario(data []byte) (Scenario, error) {
	type file struct {
		Profile  string `yaml:"profile"`
		Scenario `yaml:",inline"`
	}
	decode := func(into *file) error {
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		decoder.KnownFields(true)
		if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if !errors.Is(decoder.Decode(new(any)), io.EOF) {
			return errors.New("a scenario is one YAML document")
		}
		return nil
	}
	// The first pass finds the profile, which the second pass then amends.
	var first file
	if err := decode(&first); err != nil {
		return Scenario{}, err
	}
	profiles := map[string]Latency{"fast": Fast(), "slow": Slow(), "instant": Instant()}
	profile, ok := profiles[cmp.Or(first.Profile, "fast")]
	if !ok {
		return Scenario{}, fmt.Errorf("unknown profile %q: use fast, slow or instant", first.Profile)
	}
	second := file{Scenario: Default()}
	second.Latency = profile
	if err := decode(&second); err != nil {
		return Scenario{}, err
	}
	return second.Scenario, second.check()
}

// check finds the mistakes that building the cluster would not.
func (s Scenario) check() error {
	switch {
	case !slices.Contains([]Version{V7, V8, V9}, s.Version):
		return fmt.Errorf("unknown version %q: use %s, %s or %s", s.Version, V7, V8, V9)
	case len(s.Nodes) == 0:
		return errors.New("a cluster needs at least one node")
	case s.Latency.shortest() < 0:
		return errors.New("a latency cannot be negative")
	case s.Latency.CloneLock > s.Latency.LinkedClone:
		return errors.New("clone_lock is a part of linked_clone, and cannot be longer")
	case s.Latency.Jitter < 0 || s.Latency.Jitter > 1:
		return errors.New("jitter is a share between 0 and 1")
	case !slices.Contains([]string{"", "free", "list", "existing", "none"}, s.TagPolicy.Allow):
		return fmt.Errorf("unknown tag policy %q: use free, list, existing or none", s.TagPolicy.Allow)
	}
	seen := map[string]bool{}
	for _, n := range s.Nodes {
		if nodeName(n.Name) != "" || seen[n.Name] {
			return fmt.Errorf("node name %q must be a DNS label, and used once", n.Name)
		}
		seen[n.Name] = true
	}
	for _, g := range s.Guests {
		_, err := path.Match(g.Name, "")
		badAddress := each(g.Addresses, func(cidr string) error { _, err := netip.ParsePrefix(cidr); return err })
		if err := firstError(err, badAddress); err != nil {
			return fmt.Errorf("guest %q: %w", g.Name, err)
		}
	}
	return nil
}
