package engine_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/imagetest"
	"seedd/internal/engine"
	"seedd/internal/identity"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

// world is a simulated cluster in virtual time. Each command gets a new engine, as a new process would.
type world struct {
	*testing.T
	sim   *pvesim.Cluster
	token string
	// wrap, if set, stands between seedd and the cluster.
	wrap      func(http.RoundTripper) http.RoundTripper
	endpoints []string
	web       http.RoundTripper // the publishers of images
}

func simulate(t *testing.T, scenario pvesim.Scenario, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim, err := pvesim.New(scenario)
		if err != nil {
			t.Fatal(err)
		}
		defer sim.Close()
		test(&world{T: t, sim: sim, token: sim.Token(), endpoints: sim.Endpoints()[:1], web: &imagetest.Web{}})
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) client() *pve.Client {
	transport := w.sim.Transport()
	if w.wrap != nil {
		transport = w.wrap(transport)
	}
	client, err := pve.New(pve.Config{Endpoints: w.endpoints, Token: w.token, Transport: transport})
	w.must(err)
	return client
}

func (w *world) engine() *engine.Engine {
	e := engine.New(w.client(), 0)
	e.Web.Transport = w.web
	return e
}

// stack loads VM entries into the stack "shop", whose default template is debian-12.
func (w *world) stack(entries ...string) *manifest.Stack {
	w.Helper()
	return w.stackNamed("shop", entries...)
}

func manifestOf(stack string, entries []string) []byte {
	return fmt.Appendf(nil, "stack: %s\ndefaults: {template: debian-12}\nvms: [{%s}]", stack,
		strings.Join(entries, "}, {"))
}

func (w *world) stackNamed(name string, entries ...string) *manifest.Stack {
	w.Helper()
	stack, err := manifest.Load(w.Context(), manifestOf(name, entries), manifest.Options{
		File: "shop.yaml", OpenImage: func(path string) (io.ReadCloser, error) { return os.Open(path) },
	})
	w.must(err)
	return stack
}

// read is stack as the commands have it that render nothing.
func (w *world) read(as func([]byte, manifest.Options) (*manifest.Stack, error), entries ...string) *manifest.Stack {
	w.Helper()
	stack, err := as(manifestOf("shop", entries), manifest.Options{File: "shop.yaml"})
	w.must(err)
	return stack
}

func (w *world) tryUp(entries ...string) report.Report {
	w.Helper()
	return w.do(w.Context(), up(w.stack(entries...)))
}

// up must succeed, and leave the cluster with exactly these VMs in the stack.
func (w *world) up(entries ...string) report.Report {
	w.Helper()
	result := w.succeed(w.tryUp(entries...))
	w.wantVMs(w.stack(entries...))
	return result
}

func (w *world) prune(entries ...string) report.Report {
	w.Helper()
	return w.succeed(w.do(w.Context(), up(w.stack(entries...), pruning)))
}

func (w *world) tryDown() report.Report { return w.do(w.Context(), downAll()) }

// down must succeed, and leave nothing of the stack.
func (w *world) down() report.Report {
	w.Helper()
	result := w.succeed(w.tryDown())
	w.wantNothing()
	return result
}

func (w *world) succeed(result report.Report) report.Report {
	w.Helper()
	if !result.OK() {
		w.Fatalf("the run failed: %s", describe(result))
	}
	return result
}

func failures(result report.Report) []*report.Error {
	all := []*report.Error{result.Error}
	for _, vm := range result.VMs {
		all = append(all, vm.Error)
	}
	for _, file := range result.Files {
		all = append(all, file.Error)
	}
	for _, image := range result.Images {
		all = append(all, image.Error)
	}
	return slices.DeleteFunc(all, func(e *report.Error) bool { return e == nil })
}

func describe(result report.Report) string {
	var lines []string
	for _, e := range failures(result) {
		lines = append(lines, fmt.Sprintf("%s: %s [%s]", e.Code, e.Message, e.Hint))
	}
	lines = append(lines, result.Warnings...)
	for _, vm := range result.VMs {
		lines = append(lines, vm.Warnings...)
	}
	for _, file := range result.Files {
		lines = append(lines, file.Reason)
	}
	return strings.Join(lines, "\n")
}

// wantSays demands each phrase among the report's codes, messages, hints, warnings and reasons for files.
func (w *world) wantSays(result report.Report, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(describe(result), phrase) {
			w.Errorf("the report does not say %q:\n%s", phrase, describe(result))
		}
	}
}

func (w *world) wantResults(result report.Report, want ...report.Result) {
	w.Helper()
	var got []report.Result
	for _, vm := range result.VMs {
		got = append(got, vm.Result)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("results are %v, want %v\n%s", got, want, describe(result))
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// members returns the stack's VMs by name, from the simulator's own state.
func (w *world) members() map[string]pvesim.VMState {
	w.Helper()
	members := map[string]pvesim.VMState{}
	for _, vm := range w.sim.State().VMs {
		if m, _, err := identity.ParseMark(vm.Config["description"]); err == nil && m.VMID == vm.ID &&
			m.Stack == "shop" && !strings.HasSuffix(m.Name, ".data") {
			if _, twice := members[m.Name]; twice {
				w.Errorf("%s exists twice", m.Name)
			}
			members[m.Name] = vm
		}
	}
	return members
}

func (w *world) vm(name string) pvesim.VMState {
	w.Helper()
	vm, ok := w.members()[name]
	if !ok {
		w.Fatalf("there is no VM %s", name)
	}
	return vm
}

func (w *world) seeds() []string {
	var ids []string
	for _, iso := range w.sim.State().ISOs {
		if strings.Contains(iso.ID, "seedd_shop_") {
			ids = append(ids, iso.ID)
		}
	}
	return ids
}

func (w *world) image(spec manifest.VM) seed.Image {
	image, err := seed.Build("shop", spec.Name, spec.Files)
	w.must(err)
	return image
}

// wantVMs demands each VM once, finished, with its own intact seed and no other, and nothing left over.
func (w *world) wantVMs(stack *manifest.Stack) {
	w.Helper()
	members := w.members()
	w.equal("the number of VMs", len(members), len(stack.VMs))
	for _, spec := range stack.VMs {
		vm := members[spec.Name]
		m, _, _ := identity.ParseMark(vm.Config["description"])
		var media []string
		for _, medium := range vm.Media {
			media = append(media, medium.SHA256)
		}
		type facts struct {
			Name, Lock string
			State      identity.State
			Running    bool
			Media      []string
		}
		w.equal(spec.Name, facts{vm.Name, vm.Config["lock"], m.State, vm.Running, media},
			facts{spec.Name, "", identity.Ready, spec.Start, []string{w.image(spec).SHA256}})
		if spec.DiskBytes != 0 && !slices.ContainsFunc(w.sim.State().Disks, func(d pvesim.VolumeState) bool {
			return d.Owner == vm.ID && int64(d.Size) == spec.DiskBytes
		}) {
			w.Errorf("%s has no disk of %d bytes", spec.Name, spec.DiskBytes)
		}
	}
	w.equal("the number of seeds", len(slices.Compact(w.seeds())), len(stack.VMs))
	w.wantNoStrays()
}

func (w *world) wantNothing() {
	w.Helper()
	w.sim.Wait()
	if members, seeds := w.members(), w.seeds(); len(members)+len(seeds) > 0 {
		w.Errorf("left over: VMs %v, seeds %v", slices.Collect(maps.Keys(members)), seeds)
	}
	w.wantNoStrays()
}

func (w *world) wantNoStrays() {
	w.Helper()
	state := w.sim.State()
	for _, disk := range state.Disks {
		if _, owned := state.VM(disk.Owner); !owned {
			w.Errorf("disk %s belongs to no VM", disk.ID)
		}
	}
	for _, vm := range state.VMs {
		if vm.Config["lock"] != "" {
			w.Errorf("VM %d is left with lock %s", vm.ID, vm.Config["lock"])
		}
	}
}

// untouched runs do, and demands that the cluster is the same afterwards.
func (w *world) untouched(do func() report.Report) report.Report {
	w.Helper()
	before := w.sim.State()
	result := do()
	w.sim.Wait()
	w.equal("the cluster", w.sim.State(), before)
	return result
}

// count returns how many requests so far had the method and a path that ends so.
func (w *world) count(method, suffix string) int {
	return len(slices.DeleteFunc(w.sim.Requests(), func(r pvesim.Request) bool {
		return r.Method != method || !strings.HasSuffix(r.Path, suffix)
	}))
}

func (w *world) effects(kind pvesim.EffectKind) []pvesim.Effect {
	return slices.DeleteFunc(w.sim.Journal(), func(e pvesim.Effect) bool { return e.Kind != kind })
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// before calls do once, just before the first request with the method, or with "" any, whose path ends so.
func (w *world) before(method, suffix string, do func()) {
	armed := make(chan struct{}, 1)
	armed <- struct{}{}
	w.wrap = func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(req *http.Request) (*http.Response, error) {
			if (req.Method == method || method == "") && strings.HasSuffix(req.URL.Path, suffix) {
				select {
				case <-armed:
					do()
				default:
				}
			}
			return next.RoundTrip(req)
		})
	}
}

func with(change func(*pvesim.Scenario)) pvesim.Scenario {
	scenario := pvesim.Default()
	change(&scenario)
	return scenario
}

func seedsOnEachNode(s *pvesim.Scenario) {
	s.Storages = slices.DeleteFunc(s.Storages, func(st pvesim.Storage) bool { return st.Name == "cephfs" })
}

// scopeToPool leaves the token only what it needs for VMs in the pool "ci": no hash check, and no view of other VMs.
func scopeToPool(s *pvesim.Scenario) {
	s.Pools = append(s.Pools, pvesim.Pool{Name: "ci"})
	grants := []pvesim.Grant{
		{Path: "/pool/ci", Privileges: []string{pvesim.Administrator}},
		{Path: "/storage", Privileges: []string{pvesim.Administrator}},
		{Path: "/sdn", Privileges: []string{pvesim.Administrator}},
	}
	for _, template := range s.Templates {
		grants = append(grants, pvesim.Grant{
			Path: fmt.Sprint("/vms/", template.ID), Privileges: []string{"VM.Audit", "VM.Clone"},
		})
	}
	s.Tokens[0].Grants = grants
}
