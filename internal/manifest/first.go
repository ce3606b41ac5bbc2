package manifest

import (
	"context"
	"sync"

	"seedd/internal/manifest/lint"
	"seedd/templates"
)

// firstRelease makes seed files as the first release did. What it returns for a manifest must never change: a VM
// that was made with it would look changed.
type firstRelease struct {
	mu       sync.Mutex
	renderer *templates.Renderer // one for the stack, so that its budget is the stack's
}

// firstFiles does the work only when asked, which is when a VM's mark does not name today's files.
func (r *rendering) firstFiles(e *entry, data templates.Data) func() (templates.Files, error) {
	if e.Domain != "" || len(e.parts) > 0 {
		return nil
	}
	var given [len(seedKeys)]*prepared
	for file, s := range e.sources {
		given[file] = r.prepared[s]
	}
	first := r.first
	return sync.OnceValues(func() (templates.Files, error) {
		// The budget bounds the work, and a plan must not depend on whether it was cut short.
		return first.files(context.Background(), given, data)
	})
}

func (f *firstRelease) files(ctx context.Context, given [len(seedKeys)]*prepared, data templates.Data) (
	files templates.Files, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.renderer == nil {
		f.renderer = templates.NewFirstRenderer()
	}
	for _, file := range []seedFile{userData, networkConfig, vendorData, metaData} {
		p := given[file]
		if p == nil {
			continue
		}
		if file == metaData && p.isTemplate && data.InstanceID == "" {
			others, err := f.renderer.Complete(ctx, files, data)
			if err != nil {
				return files, err
			}
			data.InstanceID = templates.InstanceID(data.Stack, data.Name, others)
		}
		if *file.in(&files), err = f.content(ctx, file, p, data); err != nil {
			return files, err
		}
	}
	return f.renderer.Complete(ctx, files, data)
}

func (f *firstRelease) content(ctx context.Context, file seedFile, p *prepared, data templates.Data) ([]byte, error) {
	if !p.isTemplate {
		return p.content, nil
	}
	template, err := f.renderer.Parse(p.raw)
	if err != nil {
		return nil, err
	}
	rendered, err := template.Render(ctx, data)
	if err != nil {
		return nil, err
	}
	repaired, err := lint.Repair(file.kind(), rendered)
	return append([]byte{}, repaired...), err
}
