package templates

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"strings"
)

// The files in builtin/first are a stored format.
//
//go:embed builtin
var builtin embed.FS

// Complete generates the files that are nil: user-data, meta-data and, if there are NICs or the guest uses Ignition,
// network-config. An empty file that is not nil stays empty.
func (r *Renderer) Complete(ctx context.Context, files Files, data Data) (Files, error) {
	var err error
	scope := data.Stack
	if files.UserData == nil {
		if files.UserData, err = r.generate(ctx, "user-data", data); err != nil {
			return Files{}, err
		}
	} else if !r.meter.first && (data.Domain != "" || len(data.SSHKeys) > 0) {
		// Only meta-data may have these, and a guest applies them only with a new id.
		scope = strings.Join(append([]string{scope, data.Domain}, data.SSHKeys...), "\n")
	}
	switch {
	case files.NetworkConfig != nil:
	case !r.meter.first && (isIgnition(files.UserData) || isIgnition(files.VendorData)):
		files.NetworkConfig, err = r.generate(ctx, "network-config-v1", data)
	case len(data.NICs) > 0:
		files.NetworkConfig, err = r.generate(ctx, "network-config", data)
	}
	if err != nil {
		return Files{}, err
	}
	if files.MetaData == nil {
		if data.InstanceID == "" {
			data.InstanceID = InstanceID(scope, data.Name, files)
		}
		if files.MetaData, err = r.generate(ctx, "meta-data", data); err != nil {
			return Files{}, err
		}
	}
	return files, nil
}

func isIgnition(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && bytes.Contains(text, []byte(`"ignition"`))
}

// InstanceID derives an id from the name, the stack and every file but meta-data. cloud-init takes a new id for
// a first boot, so a guest applies changed files.
func InstanceID(stack, name string, files Files) string {
	digest := sha256.New()
	for _, part := range [][]byte{[]byte(stack), files.UserData, files.NetworkConfig, files.VendorData} {
		fmt.Fprintf(digest, "%d:", len(part))
		digest.Write(part)
	}
	return fmt.Sprintf("%s-%x", name, digest.Sum(nil)[:8])
}

func (r *Renderer) generate(ctx context.Context, name string, data Data) ([]byte, error) {
	if r.meter.first {
		name = "first/" + name
	}
	text, err := builtin.ReadFile("builtin/" + name + ".tmpl")
	if err != nil {
		return nil, err
	}
	template, err := r.Parse(text)
	if err != nil {
		return nil, err
	}
	return template.Render(ctx, data)
}
