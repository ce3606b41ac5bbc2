package plan

import (
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
)

// whySeedDiffers names the files that differ and what made them, as far as the mark can tell. It quotes nothing.
func whySeedDiffers(spec *manifest.VM, vm *observe.VM) string {
	const differ = "the seed files differ"
	files, causes := shape.ChangedInputs(spec, vm.Mark.Inputs)
	if len(files) > 1 {
		// The instance id follows the other files.
		files = slices.DeleteFunc(files, func(file string) bool { return file == "meta-data" })
	}
	switch {
	case len(files) == 0:
		return differ
	case len(causes) == 0 && spec.SourceDigest != "":
		causes = []string{"vars"}
	case len(causes) == 0:
		return differ + ": " + strings.Join(files, " and ")
	}
	return differ + ": " + strings.Join(files, " and ") + ", by a change to " + strings.Join(causes, " and ")
}
