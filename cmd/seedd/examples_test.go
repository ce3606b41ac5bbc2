package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"seedd/internal/dev/seedtest"
	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

const examples = "../../docs/examples"

// example is one of the manual's jobs on a cluster in virtual time, where a ttl or a slow boot costs nothing.
type example struct {
	*desk
	*pvesim.Cluster
	engine *engine.Engine
	opts   manifest.Options
	edit   *strings.Replacer // what a user has changed in its files
}

func tryExample(t *testing.T, name string, scenario pvesim.Scenario, test func(*example)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		e := &example{desk: &desk{t: t, dir: filepath.Join(examples, name)}, edit: strings.NewReplacer()}
		var err error
		e.Cluster, err = pvesim.New(scenario)
		e.must(err)
		defer e.Close()
		client, err := pve.New(pve.Config{Endpoints: e.Endpoints(), Token: e.Token(), Transport: e.Transport()})
		e.must(err)
		e.engine = engine.New(client, 0)
		e.opts = manifest.Options{File: "seedd.yaml", Strict: true, ReadFile: func(name string) ([]byte, error) {
			return e.read(name), nil
		}}
		test(e)
	})
}

func (e *example) read(name string) []byte {
	text, err := os.ReadFile(filepath.Join(e.dir, name))
	e.must(err)
	return []byte(e.edit.Replace(string(text)))
}

func (e *example) load() *manifest.Stack {
	stack, err := manifest.Load(e.t.Context(), e.read("seedd.yaml"), e.opts)
	e.must(err)
	return stack
}

func (e *example) do(req engine.Request) report.Report {
	req.Consent = engine.Yes()
	return e.engine.Do(e.t.Context(), req, engine.Controls{})
}

func (e *example) up() {
	e.t.Helper()
	if result := e.do(engine.Request{Command: engine.Up, Scope: engine.Named(e.load())}); !result.OK() {
		e.t.Fatalf("%v: %+v", result.Error, result.VMs)
	}
}

func (e *example) vms() map[string]pvesim.VMState {
	vms := map[string]pvesim.VMState{}
	for _, vm := range e.State().VMs {
		if !vm.Template {
			vms[vm.Name] = vm
		}
	}
	return vms
}

// seedFile returns a file from the only seed of a running VM.
func (e *example) seedFile(name, file string) string {
	e.t.Helper()
	vm := e.vms()[name]
	if !vm.Running || len(vm.Media) != 1 {
		e.t.Fatalf("%s is %+v", name, vm)
	}
	iso, _ := e.State().ISO(vm.Node, vm.Media[0].Volume)
	files, err := seedtest.Read(iso.Bytes())
	e.must(err)
	return string(files[file])
}

// changedBy returns the names of the VMs that do does anything to.
func (e *example) changedBy(do func()) []string {
	before := len(e.Journal())
	do()
	var names []string
	for _, effect := range e.Journal()[before:] {
		if name, _, _ := strings.Cut(effect.Name, "."); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestRunnersGetTheirOwnTokensAndExpire(t *testing.T) {
	tryExample(t, "runners", instant(), func(e *example) {
		useTokens := func() {
			e.opts.VarFiles = []manifest.VarFile{{Name: "tokens.yaml", Text: e.read("tokens.example.yaml")}}
		}
		useTokens()
		e.up()
		for i := 1; i <= 12; i++ {
			userData := e.seedFile(fmt.Sprint("runner-", i), "user-data")
			if e.contains(userData,
				fmt.Sprintf(`"--token=glrt-example-%02d"`, i)); strings.Count(userData, "glrt-") != 1 {
				e.t.Errorf("runner-%d has another's token:\n%s", i, userData)
			}
		}

		gcAfter := func(d time.Duration) (vms, seeds int) {
			<-time.After(d)
			e.do(engine.Request{Command: engine.GC, Scope: engine.WholeStack("ci"), Grace: 24 * time.Hour})
			return len(e.vms()), len(e.State().ISOs)
		}
		if vms, seeds := gcAfter(7 * time.Hour); vms != 12 || seeds != 12 {
			e.t.Errorf("%d VMs and %d seeds after seven hours", vms, seeds)
		}
		e.edit = strings.NewReplacer("glrt-example-03", "glrt-renewed")
		useTokens()
		if changed := e.changedBy(e.up); !slices.Equal(changed, []string{"runner-3"}) {
			e.t.Errorf("one new token changed %q", changed)
		}
		if vms, seeds := gcAfter(2 * time.Hour); vms != 1 || seeds != 1 {
			e.t.Errorf("%d VMs and %d seeds after nine hours, want only the renewed runner's", vms, seeds)
		}
		e.contains(e.seedFile("runner-3", "user-data"), "glrt-renewed")
	})
}

func TestK3sWorkersJoinTheFirstServerOnceTheServersAreUp(t *testing.T) {
	const installTime = 30 * time.Second
	scenario := instant()
	scenario.Guests = []pvesim.Guest{{Name: "server-*", CloudInit: pvesim.CloudInit{Takes: installTime}}}
	tryExample(t, "k3s", scenario, func(e *example) {
		e.opts.Vars = map[string]string{"token": "join: me"}
		began := time.Now()
		e.up()

		placed := map[string]int{}
		for name, vm := range e.vms() {
			group, number, _ := strings.Cut(name, "-")
			placed[group+" on "+vm.Node]++
			e.contains(e.seedFile(name, "network-config"),
				map[string]string{"server": "192.0.2.1", "worker": "192.0.2.2"}[group]+number+"/24")
			e.contains(e.seedFile(name, "user-data"),
				map[string]string{"server": `.sh, "server"]`, "worker": `.sh, "agent"]`}[group])
			want := map[string]any{"token": "join: me", "server": "https://192.0.2.11:6443"}
			if name == "server-1" {
				want = map[string]any{"token": "join: me", "cluster-init": true}
			}
			if diff := cmp.Diff(want, e.k3sConfig(name)); diff != "" {
				e.t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
		for _, node := range nodes() {
			if workers := placed["worker on "+node]; placed["server on "+node] != 1 || workers < 1 ||
				workers > 2 || len(e.vms()) != 8 {
				e.t.Errorf("placed %v", placed)
			}
		}
		for _, effect := range e.Journal() {
			if effect.Kind == pvesim.VMStarted && strings.HasPrefix(effect.Name, "worker") &&
				effect.Time.Sub(began) < installTime {
				e.t.Errorf("%s started before the servers were up", effect.Name)
			}
		}

		e.edit = strings.NewReplacer("count: 5", "count: 6")
		if changed := e.changedBy(e.up); !slices.Equal(changed, []string{"worker-6"}) {
			e.t.Errorf("a sixth worker changed %q", changed)
		}

		e.opts.Vars["token"] = "another"
		roll := func() { e.do(engine.Request{Command: engine.Up, Scope: engine.Named(e.load())}) }
		if changed := e.changedBy(roll); len(changed) > 0 {
			e.t.Errorf("another token rebuilt %q, and a new server-1 founds a second cluster", changed)
		}
	})
}

func (e *example) k3sConfig(name string) (config map[string]any) {
	var userData struct {
		Files []struct{ Content string } `yaml:"write_files"`
	}
	e.must(yaml.Unmarshal([]byte(e.seedFile(name, "user-data")), &userData))
	e.must(yaml.Unmarshal([]byte(userData.Files[0].Content), &config))
	return config
}

func TestOfficeVMsSurviveEveryAccident(t *testing.T) {
	scenario, err := pvesim.Load(examples + "/simulated-cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	tryExample(t, "office", scenario, func(e *example) {
		e.up()
		if got := e.seedFile("accounts", "user-data"); got != string(e.read("accounts.ps1")) ||
			e.vms()["accounts"].Media[0].Slot != "sata0" {
			e.t.Errorf("Windows got %q in %+v", got, e.vms()["accounts"].Media)
		}

		for accident, edits := range map[string][]string{
			"an edited script":          {"'UTC'", "'GMT Standard Time'"},
			"another template":          {"template: windows-2022", "template: debian-12"},
			"a careless on_change":      {"on_change: refuse", "on_change: replace", "user: ops", "user: admin"},
			"a dropped VM with --prune": {"name: files\n", "name: files\n    count: 0\n"},
		} {
			e.edit = strings.NewReplacer(edits...)
			if changed := e.changedBy(func() {
				if e.do(engine.Request{Command: engine.Up, Scope: engine.Named(e.load()), Prune: true}).OK() {
					e.t.Errorf("%s passed unreported", accident)
				}
			}); len(changed) > 0 {
				e.t.Errorf("%s changed %q", accident, changed)
			}
		}
		down := engine.Request{Command: engine.Down, Scope: engine.WholeStack("office")}
		if changed := e.changedBy(func() { e.do(down) }); len(changed) > 0 {
			e.t.Errorf("down changed %q", changed)
		}

		e.edit = strings.NewReplacer("protect: true", "protect: false")
		down.Scope = engine.Named(e.load())
		if e.do(down); len(e.vms()) > 0 {
			e.t.Errorf("without protection, down left %v", e.vms())
		}
	})
}
