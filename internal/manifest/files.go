package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
	"seedd/templates"
)

// makeFiles gives each VM its seed files. Its only error is the context's.
func (l *loader) makeFiles(ctx context.Context, doc *document) error {
	for _, e := range doc.entries {
		for _, s := range e.sources {
			if err := ctx.Err(); err != nil {
				return err
			}
			l.prepare(s)
		}
	}
	if !l.dataInDoubt && l.fixedFilesFit(doc) {
		l.makeSeeds(ctx, doc)
	}
	if ctx.Err() == nil && !l.NoLint && !l.renderer.Spent() {
		l.lint(doc)
	}
	return ctx.Err()
}

func (l *loader) makeSeeds(ctx context.Context, doc *document) {
	groups := groupsOf(doc)
	for _, e := range doc.entries {
		data := templates.Data{
			Count: e.size(), Stack: doc.stack, Groups: groups, User: e.user, SSHKeys: e.sshKeys, InstanceID: e.instanceID,
		}
		if slices.ContainsFunc(e.sources[:], func(s *source) bool { return s != nil && s.isTemplate }) {
			data.Vars = slices.Concat(doc.vars, e.vars, doc.overrides).flatten()
		}
		for i := range e.members {
			data.Index = i + 1
			// One VM's fault is nearly always its whole group's.
			if l.flooded() || !l.makeSeed(ctx, e, &e.members[i], data) {
				break
			}
			e.finished++
		}
		if ctx.Err() != nil || l.renderer.Spent() {
			return
		}
	}
}

// prepare does what is the same for every VM that uses a source.
func (l *loader) prepare(s *source) {
	if s == nil || s.prepared || l.flooded() || l.renderer.Spent() {
		return
	}
	s.prepared = true
	if !s.isTemplate {
		s.content = l.repair(s, s.raw)
		return
	}
	var err error
	if s.template, err = l.renderer.Parse(s.raw); err != nil {
		l.failTemplate(s, err, nil)
	}
}

func (l *loader) repair(s *source, raw []byte) []byte {
	content, err := lint.Repair(s.place.Kind, raw)
	if err != nil {
		l.add(s.place.Locate(diag.Finding{Severity: diag.Error, Message: err.Error()}))
		return nil
	}
	if content == nil {
		return []byte{}
	}
	return content
}

// fixedFilesFit bounds the work of hashing and packing a large file once for each VM.
func (l *loader) fixedFilesFit(doc *document) bool {
	var total int64
	for _, e := range doc.entries {
		for _, s := range e.sources {
			if s == nil {
				continue
			}
			if total += int64(len(s.content)) * int64(e.size()); total > maxStackSeeds {
				l.fail(e.At(""), "the stack's seeds are larger than "+mebibytes(maxStackSeeds)+" in all", "split the stack, or "+tooLargeHint)
				return false
			}
		}
	}
	return true
}

func groupsOf(doc *document) map[string]templates.Group {
	groups := make(map[string]templates.Group, len(doc.entries))
	for _, e := range doc.entries {
		var group templates.Group
		for _, vm := range e.members {
			group.Names = append(group.Names, vm.Name)
			if i := slices.IndexFunc(vm.NICs, func(nic NIC) bool { return len(nic.Addresses) > 0 }); i >= 0 {
				group.Addresses = append(group.Addresses, vm.NICs[i].Addresses[0].Addr().String())
			}
		}
		groups[e.Name] = group
	}
	return groups
}

// makeSeed sets vm.Files, and reports whether it could.
func (l *loader) makeSeed(ctx context.Context, e *entry, vm *VM, data templates.Data) bool {
	data.Name = vm.Name
	for _, nic := range vm.NICs {
		data.NICs = append(data.NICs, nic.templateData())
	}
	var files templates.Files
	complete, size := true, 0
	// Meta-data comes last, so that its template can read the id that depends on the others.
	for _, file := range []seedFile{userData, networkConfig, vendorData, metaData} {
		s := e.sources[file]
		if s == nil {
			continue
		}
		if file == metaData && s.isTemplate && data.InstanceID == "" {
			if others, err := l.renderer.Complete(ctx, files, data); err == nil {
				data.InstanceID = templates.InstanceID(data.Stack, data.Name, others)
			}
		}
		content := l.contentFor(ctx, s, data)
		*file.in(&files), complete, size = content, complete && content != nil, size+len(content)
	}
	if size > MaxSeedSize {
		l.fail(e.At(""), fmt.Sprintf("the seed files of %s are larger than %s together", vm.Name, mebibytes(MaxSeedSize)), tooLargeHint)
		return false
	}
	if !complete {
		return false
	}
	var err error
	vm.Files, err = l.renderer.Complete(ctx, files, data)
	if fault, ok := errors.AsType[*templates.Error](err); ok {
		l.fail(e.At(""), fault.Message, fault.Hint)
	}
	return err == nil
}

// contentFor returns a source's content for one VM, or nil after a fault.
func (l *loader) contentFor(ctx context.Context, s *source, data templates.Data) []byte {
	if s.template == nil {
		return s.content
	}
	rendered, err := s.template.Render(ctx, data)
	if err != nil {
		l.failTemplate(s, err, &data)
		return nil
	}
	return l.repair(s, rendered)
}

// failTemplate reports a template's fault once, for the first VM that meets it. data is nil for a fault of syntax.
func (l *loader) failTemplate(s *source, err error, data *templates.Data) {
	fault, ok := errors.AsType[*templates.Error](err)
	if !ok {
		return // the context's, which the caller sees for itself
	}
	finding := diag.Finding{
		Position: diag.Position{Line: fault.Line, Column: fault.Column}, Severity: diag.Error, Message: fault.Message, Hint: fault.Hint,
	}
	s.template = nil
	if data != nil {
		finding.Message += ", for " + data.Name
		known := slices.Concat(slices.Sorted(maps.Keys(data.Vars)), slices.Sorted(maps.Keys(data.Groups)),
			[]string{"Name", "Index", "Count", "Stack", "Vars", "NICs", "Groups", "Names", "Addresses", "Address"})
		if fault.Missing != "" && !slices.Contains(known, fault.Missing) {
			finding.Hint = l.didYouMean(fault.Missing, known, fault.Hint)
		}
	}
	l.add(s.place.Locate(finding))
}
