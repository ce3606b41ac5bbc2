package manifest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
	"seedd/templates"
)

// Render is the second stage: it returns a stack of only vms, each with its checked seed files. They are VMs of s,
// whose NICs may have changed since Read. A template's .Groups lists all of the manifest's VMs, with the addresses
// that they have in vms, or else in s.VMs.
//
// Render changes neither s nor vms, and may be called again, also concurrently. The error is a diag.List, or the
// context's.
func (s *Stack) Render(ctx context.Context, vms ...VM) (*Stack, error) {
	var entries []*entry
	var sources []*source
	for _, vm := range vms {
		if s.doc == nil || s.doc.opts.NamesOnly || s.doc.members[vm.Name].entry == nil {
			message := fmt.Sprintf("no manifest of the stack %s describes the seed of %s", s.Name, vm.Name)
			return nil, diag.List{{Severity: diag.Error, Message: message}}
		}
		if e := s.doc.members[vm.Name].entry; !slices.Contains(entries, e) {
			entries, sources = append(entries, e), append(sources, e.allSources()...)
		}
	}
	rendered := &Stack{Name: s.Name, VMs: slices.Clone(vms), Warnings: s.Warnings, doc: s.doc}
	if len(vms) == 0 {
		return rendered, nil
	}
	r := newRendering(s, newFindings(s.doc.opts))
	for _, warning := range s.Warnings {
		r.add(warning)
	}
	if err := r.run(ctx, sources, entries, rendered.VMs); err != nil {
		return nil, err
	}
	return r.result(rendered)
}

// rendering is the state of one run of the second stage.
type rendering struct {
	*findings
	doc         *document
	specs       []VM // the stack's
	dataInDoubt bool

	renderer  *templates.Renderer
	first     *firstRelease
	prepared  map[*source]*prepared
	composer  *lint.Composer
	groups    func() map[string]templates.Group
	groupsSum func() [sha256.Size]byte
	seeds     map[*entry][]lint.VM // those that could be made
}

// prepared is what all VMs that use a source have in common.
type prepared struct {
	text
	template *templates.Template // nil after a fault
	content  []byte              // if it is not a template; nil after a fault

	sum         [sha256.Size]byte
	readsGroups bool
}

func newRendering(stack *Stack, report *findings) *rendering {
	return &rendering{
		findings: report, doc: stack.doc, specs: stack.VMs, first: &firstRelease{}, composer: lint.NewComposer(),
		renderer: templates.NewRenderer(), prepared: map[*source]*prepared{}, seeds: map[*entry][]lint.VM{},
	}
}

// run gives each of vms its seed files. Its only error is the context's.
func (r *rendering) run(ctx context.Context, sources []*source, entries []*entry, vms []VM) error {
	used := map[*source]bool{}
	for _, e := range entries {
		for _, s := range e.allSources() {
			used[s] = true
		}
	}
	for _, s := range sources {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.prepare(s, used[s])
	}
	for _, e := range entries {
		r.checkUnused(e)
	}
	r.groups = sync.OnceValue(func() map[string]templates.Group { return r.groupsWith(vms) })
	r.groupsSum = sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(fmt.Append(nil, r.groups())) })
	if !r.dataInDoubt && r.fixedFilesFit(vms) {
		r.makeSeeds(ctx, vms)
	}
	if ctx.Err() == nil && !r.doc.opts.NoLint && !r.renderer.Spent() {
		r.lint(entries)
	}
	return ctx.Err()
}

func (e *entry) allSources() []*source {
	all := slices.Concat(e.userDataSources(), e.sources[userData+1:])
	return slices.DeleteFunc(all, func(s *source) bool { return s == nil })
}

func (r *rendering) prepare(s *source, used bool) {
	if r.prepared[s] != nil {
		return
	}
	text, ok := r.doc.files.open(s, r.findings)
	p := &prepared{text: text, sum: text.sum(), readsGroups: text.readsGroups()}
	r.prepared[s] = p
	switch {
	case !ok, !used, r.flooded(), r.renderer.Spent():
	case !p.isTemplate:
		p.content = r.repair(s, p.raw)
	default:
		var err error
		if p.template, err = r.renderer.Parse(p.raw); err != nil {
			r.failTemplate(s, err, nil)
		}
	}
}

func (r *rendering) repair(s *source, raw []byte) []byte {
	content, err := lint.Repair(s.place.Kind, raw)
	if err != nil {
		r.add(s.place.Locate(diag.Finding{Severity: diag.Error, Message: err.Error()}))
		return nil
	}
	if content == nil {
		return []byte{}
	}
	return content
}

// checkUnused warns of an instance_id beside fixed meta-data, unless it is inherited and the file is not.
func (r *rendering) checkUnused(e *entry) {
	given := e.sources[metaData]
	if e.instanceID != "" && given != nil && !r.prepared[given].isTemplate &&
		(e.owns("instance_id") || given == e.defaults.sources[metaData]) {
		r.warn(e.At("instance_id"), "instance_id does not reach the guest, because meta_data is given",
			"put it in that file, or make the file a template that reads it")
	}
}

// fixedFilesFit bounds the work of hashing and packing a large file once for each VM.
func (r *rendering) fixedFilesFit(vms []VM) bool {
	var total int64
	for _, vm := range vms {
		for _, s := range r.doc.members[vm.Name].allSources() {
			if total += int64(len(r.prepared[s].content)); total > maxStackSeeds {
				r.fail(vm.At(""), "the stack's seeds are larger than "+mebibytes(maxStackSeeds)+" in all",
					"split the stack, or "+tooLargeHint)
				return false
			}
		}
	}
	return true
}

func (r *rendering) groupsWith(vms []VM) map[string]templates.Group {
	latest := map[string][]NIC{}
	for _, list := range [][]VM{r.specs, vms} {
		for i := range list {
			latest[list[i].Name] = list[i].NICs
		}
	}
	groups := make(map[string]templates.Group, len(r.doc.entries))
	for _, e := range r.doc.entries {
		var group templates.Group
		for _, vm := range e.members {
			group.Names = append(group.Names, vm.Name)
			nics, known := latest[vm.Name]
			if !known {
				nics = vm.NICs
			}
			if i := slices.IndexFunc(nics, func(nic NIC) bool { return len(nic.Addresses) > 0 }); i >= 0 {
				group.Addresses = append(group.Addresses, nics[i].Addresses[0].Addr().String())
			}
		}
		groups[e.Name] = group
	}
	return groups
}

func (r *rendering) makeSeeds(ctx context.Context, vms []VM) {
	var last *entry
	var data templates.Data
	var sourceDigest, groupsDigest string
	failed := map[*entry]bool{} // one VM's fault is nearly always its whole group's
	for i := range vms {
		vm, m := &vms[i], r.doc.members[vms[i].Name]
		if ctx.Err() != nil || r.renderer.Spent() || r.flooded() {
			return
		}
		if m.entry != last {
			last, data = m.entry, r.dataOf(m.entry)
			sourceDigest, groupsDigest = r.digests(m.entry)
		}
		vm.SourceDigest, vm.GroupsDigest = sourceDigest, groupsDigest
		data.Name, data.Index, data.NICs = vm.Name, m.index, nil
		for _, nic := range vm.NICs {
			data.NICs = append(data.NICs, nic.templateData())
		}
		if failed[m.entry] = failed[m.entry] || !r.makeSeed(ctx, m.entry, vm, data); !failed[m.entry] {
			vm.FirstFiles = r.firstFiles(m.entry, data)
		}
		if vm.Image != nil {
			vm.Files.VendorData = withAgent(vm.Files.VendorData)
		}
	}
}

// dataOf returns what templates see alike for all of an entry's VMs.
func (r *rendering) dataOf(e *entry) templates.Data {
	data := templates.Data{
		Count: e.size(), Stack: r.doc.stack, User: e.User, SSHKeys: e.SSHKeys, InstanceID: e.instanceID,
		Domain: e.Domain,
	}
	if slices.ContainsFunc(e.allSources(), func(s *source) bool { return r.prepared[s].isTemplate }) {
		data.Groups, data.Vars = r.groups(), slices.Concat(r.doc.vars, e.vars, r.doc.overrides).flatten()
	}
	return data
}

// makeSeed sets vm.Files, and reports whether it could.
func (r *rendering) makeSeed(ctx context.Context, e *entry, vm *VM, data templates.Data) bool {
	var files templates.Files
	var parts []lint.File
	complete := true
	if len(e.userDataSources()) > 0 {
		files.UserData, parts = r.userDataFor(e, data, func(s *source) []byte { return r.contentFor(ctx, s, data) })
		complete = files.UserData != nil
	}
	size := len(files.UserData)
	// Meta-data comes last, so that its template can read the id that depends on the others.
	for _, file := range []seedFile{networkConfig, vendorData, metaData} {
		s := e.sources[file]
		if s == nil {
			continue
		}
		if file == metaData && r.prepared[s].isTemplate && data.InstanceID == "" {
			if others, err := r.renderer.Complete(ctx, files, data); err == nil {
				data.InstanceID = templates.InstanceID(data.Stack, data.Name, others)
			}
		}
		content := r.contentFor(ctx, s, data)
		if content != nil {
			r.checkEmpty(r.fileOf(s, content))
		}
		*file.in(&files), complete, size = content, complete && content != nil, size+len(content)
	}
	if size > MaxSeedSize {
		r.fail(e.At(""), fmt.Sprintf("the seed files of %s are larger than %s together",
			vm.Name, mebibytes(MaxSeedSize)), tooLargeHint)
		return false
	}
	if !complete {
		return false
	}
	var err error
	vm.Files, err = r.renderer.Complete(ctx, files, data)
	if fault, ok := errors.AsType[*templates.Error](err); ok {
		r.fail(e.At(""), fault.Message, fault.Hint)
	} else if err == nil {
		r.seeds[e] = append(r.seeds[e], r.forLint(e, *vm, parts))
	}
	return err == nil
}

// contentFor returns a source's content for one VM, or nil after a fault.
func (r *rendering) contentFor(ctx context.Context, s *source, data templates.Data) []byte {
	p := r.prepared[s]
	if p.template == nil {
		return p.content
	}
	rendered, err := p.template.Render(ctx, data)
	if err != nil {
		r.failTemplate(s, err, &data)
		return nil
	}
	return r.repair(s, rendered)
}

// failTemplate reports a template's fault once, for the first VM that meets it. data is nil for a fault of syntax.
func (r *rendering) failTemplate(s *source, err error, data *templates.Data) {
	fault, ok := errors.AsType[*templates.Error](err)
	if !ok {
		return // the context's, which the caller sees for itself
	}
	finding := diag.Finding{
		Position: diag.Position{Line: fault.Line, Column: fault.Column},
		Severity: diag.Error, Message: fault.Message, Hint: fault.Hint,
	}
	r.prepared[s].template = nil
	if data != nil {
		finding.Message += ", for " + data.Name
		known := slices.Concat(slices.Sorted(maps.Keys(data.Vars)), slices.Sorted(maps.Keys(data.Groups)),
			[]string{"Name", "Index", "Count", "Stack", "Vars", "NICs", "Groups", "Names", "Addresses", "Address",
				"Domain", "FQDN"})
		if fault.Missing != "" && !slices.Contains(known, fault.Missing) {
			finding.Hint = r.didYouMean(fault.Missing, known, fault.Hint)
		}
	}
	r.add(s.place.Locate(finding))
}
