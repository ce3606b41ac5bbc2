package engine

import (
	"slices"

	"seedd/internal/report"
)

// Consent is what a request allows beforehand. The zero Consent allows nothing to be destroyed.
type Consent struct {
	Remove  bool // VMs and unused seeds
	Replace bool
	// Limited confines the consent to the VMs in Only, each given by its name or by ConsentName.
	Limited bool
	Only    []string
}

// Yes is consent to whatever the plan finds.
func Yes() Consent { return Consent{Remove: true, Replace: true} }

// ConsentName names the very VM of a plan's row, and no later one of that name.
func ConsentName(vm report.VM) string {
	if vm.Instance == "" {
		return vm.Name
	}
	return vm.Name + "@" + vm.Instance
}

func (c Consent) covers(doomed report.Report) bool {
	return (c.Remove || len(doomed.Files) == 0) && !slices.ContainsFunc(doomed.VMs, func(vm report.VM) bool {
		allowed := (vm.Action == report.Remove && c.Remove) || (vm.Action == report.Replace && c.Replace)
		named := slices.Contains(c.Only, vm.Name) || slices.Contains(c.Only, ConsentName(vm))
		return !allowed || (c.Limited && !named)
	})
}
