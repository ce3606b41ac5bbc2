package templates

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
)

//go:embed builtin/*.tmpl
var builtin embed.FS

// Complete generates the files that are nil: user-data, meta-data and, if there are NICs, network-config.
// An empty file that is not nil stays empty.
func (r *Renderer) Complete(ctx context.Context, files Files, data Data) (Files, error) {
	var err error
	if files.UserData == nil {
		if files.UserData, err = r.generate(ctx, "user-data", data); err != nil {
			return Files{}, err
		}
	}
	if files.NetworkConfig == nil && len(data.NICs) > 0 {
		if files.NetworkConfig, err = r.generate(ctx, "network-config", data); err != nil {
			return Files{}, err
		}
	}
	if files.MetaData == nil {
		if data.InstanceID == "" {
			data.InstanceID = InstanceID(data.Stack, data.Name, files)
		}
		if files.MetaData, err = r.generate(ctx, "meta-data", data); err != nil {
			return Files{}, err
		}
	}
	return files, nil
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
