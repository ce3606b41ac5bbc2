//go:build unix

package main

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seedd/internal/dev/imagetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
)

// Flags that go together.
const (
	ofSeeds  = " user-data network-config meta-data vendor-data user domain ssh-key bridge vlan address gateway dns "
	ofPlace  = " node storage seed-storage "
	ofVM     = " template image image-checksum image-storage pool cores memory disk tag wait on-change ttl "
	ofVars   = " var var-file strict no-lint "
	ofLocal  = " sim scenario verbose "
	ofOutput = " json timeout "
	ofPower  = ofLocal + ofOutput + "stack name vm server quiet"
	ofAnyVM  = ofSeeds + ofPlace + ofVM + " vmid "
)

// form is one way to call a command, and what each of its flags does there.
type form struct {
	line    string
	uses    string // giving the flag, or leaving it out, changes what is printed or what the cluster holds
	checks  string // the flag is input to be judged, so a wrong value is found
	warns   string // a warning names the flag, and all else is as without it
	refuses string // exit status 2, the flag's name, and no request
	// untried flags have no effect that one short run shows. Tests of their own cover them.
	untried string
	trials  map[string]func(*testing.T) // for flags that need a running server, by their names
	samples map[string]string           // in place of those of sample
	writes  bool
}

func forms() []form {
	const drifted = "--name=db --user=ops | --on-change=reseed"
	const lostVM = "--name=lost | --vmid=500"
	return []form{
		{line: "up --name=new --stack=shop --template=debian-12", writes: true,
			uses:    ofAnyVM + ofVars + ofLocal + ofOutput + "name stack server quiet yes prune start vm replace",
			checks:  "parallel",
			samples: map[string]string{"on-change": drifted, "yes": "--prune | --yes", "prune": "--yes | --prune"}},
		{line: "up shop.yaml", writes: true,
			uses:    ofVars + ofLocal + ofOutput + "stack server quiet yes prune start vm replace",
			checks:  "parallel",
			refuses: ofAnyVM + "name",
			samples: map[string]string{"yes": "--prune | --yes", "prune": "--yes | --prune"}},
		{line: "plan --name=db --stack=shop --template=debian-12",
			uses:   ofVars + ofLocal + ofOutput + "name stack server prune start vm replace exit-code",
			checks: ofAnyVM,
			warns:  "parallel", untried: "quiet",
			samples: map[string]string{"exit-code": "--prune | --exit-code"}},
		{line: "down --stack=shop --yes", writes: true,
			uses:   ofLocal + ofOutput + "stack name server quiet yes vm",
			checks: "parallel", untried: "delete-data",
			warns: ofVars, refuses: ofAnyVM},
		{line: "down --name=db --stack=shop --yes", writes: true,
			uses:   ofLocal + ofOutput + "stack name vmid server quiet yes vm",
			checks: "parallel", untried: "delete-data",
			warns: ofSeeds + ofPlace + ofVM + ofVars, samples: map[string]string{"vmid": lostVM}},
		{line: "down shop.yaml --yes", writes: true,
			uses:   ofLocal + ofOutput + "stack server quiet yes vm",
			checks: "parallel", untried: "delete-data",
			warns: ofVars, refuses: ofAnyVM + "name"},
		{line: "start --stack=shop", writes: true, uses: ofPower, checks: "parallel"},
		{line: "stop --stack=shop", writes: true, uses: ofPower, checks: "parallel"},
		{line: "restart --stack=shop --vm=web", writes: true, uses: ofPower, checks: "parallel"},
		{line: "adopt shop.yaml --vm=new --vmid=104 --yes", writes: true,
			uses:   ofLocal + ofOutput + "stack vm vmid dry-run yes server strict no-lint",
			checks: "var var-file", warns: "parallel", untried: "quiet"},
		{line: "ls",
			uses:  ofLocal + ofOutput + "stack name server",
			warns: ofAnyVM + ofVars + "parallel", untried: "quiet"},
		{line: "ls --stack=other",
			uses:  ofLocal + ofOutput + "stack server",
			warns: ofAnyVM + ofVars + "name parallel", untried: "quiet"},
		{line: "gc --all --yes", writes: true,
			uses:   ofLocal + ofOutput + "all yes dry-run grace pushed",
			checks: "parallel", refuses: "stack", untried: "quiet"},
		{line: "gc --stack=shop --dry-run", writes: true,
			uses:  ofLocal + ofOutput + "stack dry-run grace pushed",
			warns: "yes parallel", refuses: "all", untried: "quiet"},
		{line: "push --name=new", writes: true,
			uses:   ofSeeds + ofPlace + ofVars + ofLocal + ofOutput + "name stack quiet terraform",
			checks: ofVM + "vmid parallel", refuses: "file",
			samples: map[string]string{"storage": "--storage=local"}},
		{line: "push --file=any.iso", writes: true,
			uses:  ofPlace + ofLocal + ofOutput + "file quiet terraform",
			warns: ofVars + "stack parallel", refuses: ofSeeds + ofVM + "name vmid",
			samples: map[string]string{"storage": "--storage=local"}},
		{line: "check --name=new",
			uses: ofVars + "name stack json", checks: ofAnyVM},
		{line: "render --name=new",
			uses: ofSeeds + ofVars + "name stack json file vm", checks: ofPlace + ofVM + "vmid",
			samples: map[string]string{"file": "--file=meta-data"}},
		{line: "build --name=new",
			uses: ofSeeds + ofVars + "name stack json output vm", checks: ofPlace + ofVM + "vmid"},
		{line: "doctor --name=new --template=debian-12",
			uses: ofVars + ofLocal + "name json", untried: "optional", checks: ofAnyVM + "stack", warns: "parallel"},
		{line: "doctor",
			uses: ofLocal + "name json", untried: "optional", warns: ofVars + "stack parallel", refuses: ofAnyVM},
		{line: "image ls", uses: ofLocal + ofOutput, warns: "parallel", untried: "quiet"},
		{line: "image pull disk.raw", writes: true,
			uses:   ofLocal + ofOutput + "quiet storage pool",
			checks: "image-checksum image-storage node bridge", warns: "parallel"},
		{line: "image rm 9000", uses: ofOutput + "sim scenario verbose", warns: "parallel", untried: "quiet yes"},
		{line: "health http://127.0.0.1:1/healthz", warns: "insecure"},
		{line: "jobs ls", trials: jobsLsTrials()},
		{line: "jobs show", trials: jobsShowTrials()},
		{line: "jobs cancel", trials: jobsCancelTrials()},
		{line: "setup https://127.0.0.1:1 --print --token-name=cli",
			uses:  "user token-name pool storage seed-storage image-storage no-import bridge template json print",
			warns: "admin fingerprint ca-file yes verbose",
			samples: map[string]string{
				"user": "--user=ci@pve", "token-name": "--token-name=ci", "storage": "--storage=ceph",
				"seed-storage": "--seed-storage=cephfs", "image-storage": "--image-storage=cephfs",
				"bridge": "--bridge=vmbr1", "template": "--template=9000", "admin": "--admin=root@pam",
				"fingerprint": "--fingerprint=00", "ca-file": "--ca-file=ca.pem",
			}},
		{line: "ssh web --json --no-wait --address=127.0.0.1",
			uses: "address port identity option json timeout verbose", untried: "no-wait",
			samples: map[string]string{"port": "--port=1", "identity": "--identity=key", "option": "--option=a=b"}},
		{line: "inventory --format=prometheus",
			uses: ofLocal + "format stack port server timeout", warns: "parallel list", untried: "allow-missing host",
			samples: map[string]string{"port": "--port=1"}},
		{line: "logs web", uses: "json timeout verbose"},
		{line: "sim", trials: simTrials()},
		{line: "serve", trials: serveTrials()},
	}
}

// sample returns a flag with a value that should make a difference. What stands before a bar is given in both runs.
func (f form) sample(flag string) string {
	samples := map[string]string{
		"name": "db", "stack": "other", "template": "debian-12-local", "vmid": "700", "pool": "lab",
		"node": "pve3", "storage": "local-lvm", "seed-storage": "local", "cores": "3", "memory": "3G", "disk": "30G",
		"tag": "blue", "wait": "address", "on-change": "replace", "ttl": "2h",
		"user-data": "user-data", "network-config": "network-config", "meta-data": "meta-data",
		"vendor-data": "user-data", "user": "ops", "ssh-key": "key.pub", "address": "192.0.2.7/24", "dns": "192.0.2.1",
		"domain": "example.org", "image": "disk.raw", "image-checksum": "sha256:0", "image-storage": "local",
		"timeout": "1ns", "parallel": "2", "grace": "1m", "file": "any.iso", "output": "out", "vm": "nobody",
		"replace": "nobody",
		"server":  "http://127.0.0.1:1/?query",
	}
	for name, value := range samples {
		samples[name] = "--" + name + "=" + value
	}
	maps.Copy(samples, map[string]string{
		"bridge":   "--user-data=nic.tmpl | --bridge=vmbr1",
		"vlan":     "--user-data=nic.tmpl | --vlan=7",
		"gateway":  "--address=192.0.2.7/24 | --gateway=192.0.2.1",
		"var":      "--user-data=var.tmpl | --var=word=hello",
		"var-file": "--user-data=var.tmpl | --var-file=vars.yaml",
		"strict":   "--user-data=doubtful | --strict",
		"no-lint":  "--user-data=doubtful | --no-lint",
		"scenario": "--sim | --scenario=missing.yaml",
		"start":    "--name=db | --start",
	})
	if strings.Contains(f.line, "shop.yaml") {
		maps.Copy(samples, map[string]string{
			"var": "--var=word=hello", "var-file": "--var-file=vars.yaml", "strict": "--strict",
			"no-lint": "--no-lint", "start": "--start",
		})
	}
	maps.Copy(samples, f.samples)
	if sample, ok := samples[flag]; ok {
		return sample
	}
	return "--" + flag
}

func sampleFiles() map[string]string {
	return map[string]string{
		"shop.yaml": "stack: shop\nvars: {word: bye}\ndefaults: {template: debian-12}\n" +
			"vms: [{name: db}, {name: new, user_data_file: var.tmpl, vendor_data_file: doubtful}]",
		"user-data":      "#cloud-config\nruncmd: [date]\n",
		"doubtful":       "#cloud-config\nruncmds: [date]\n",
		"meta-data":      "instance-id: mine\n",
		"network-config": "version: 2\nethernets: {eth0: {dhcp4: true}}\n",
		"var.tmpl":       "#cloud-config\nruncmd: [echo {{ .Vars.word }}]\n",
		"nic.tmpl":       "#cloud-config\nruncmd: [echo {{ range .NICs }}{{ .Bridge }}{{ .VLAN }}{{ end }}]\n",
		"vars.yaml":      "word: hello\n",
		"key.pub":        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops\n",
		"any.iso":        "any bytes",
		"disk.raw":       string(imagetest.Raw(1024)),
	}
}

// shop is a cluster with a running VM, a stopped one, one that has lost its name and tags, and unused seeds.
type shop struct {
	pipeline
	servicetest.Cluster
	flags []string // that every command gets
}

func newShop(t *testing.T, throughServer bool) shop {
	s := shop{Cluster: servicetest.NewCluster(t, pvesim.Instant())}
	stack, err := manifest.Load(t.Context(),
		[]byte("defaults: {template: debian-12}\nvms: [{name: db, vmid: 400}, {name: lost, vmid: 500}, {name: web}]"),
		manifest.Options{Stack: "shop"})
	must(t, err)
	up := engine.Request{Command: engine.Up, Scope: engine.Named(stack)}
	if result := s.Engine().Do(t.Context(), up, engine.Controls{}); !result.OK() {
		t.Fatal(result.FirstError())
	}
	must(t, s.SetRunning(400, false))
	must(t, s.AddVM(pvesim.VM{ID: 104, Name: "by-hand"}))
	must(t, s.Configure(500, map[string]string{"name": "renamed", "tags": "mine"}))
	for name, age := range map[string]time.Duration{"seedd_shop_a": 48, "seedd_shop_b": 1, "seedd-push_shop_c": 48} {
		must(t, s.PutFile(pvesim.File{
			Storage: "cephfs", Name: name + "_0123456789abcdef.iso", Data: "old",
			Changed: time.Now().Add(-age * time.Hour),
		}))
	}
	s.pipeline = newPipeline(t, servicetest.Client{Token: servicetest.Admin}, sampleFiles())
	s.env = append(s.env, "HOME="+s.dir)
	if throughServer {
		s.flags = []string{"--server=" + s.Serve().URL}
	} else {
		s.env = append(s.env, proxmoxVariables(s.Cluster)...)
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func proxmoxVariables(c servicetest.Cluster) []string {
	return []string{
		"PROXMOX_VE_ENDPOINT=" + c.Endpoint(), "PROXMOX_VE_API_TOKEN=" + c.Token(),
		"PROXMOX_VE_FINGERPRINT=" + c.Fingerprint(),
	}
}

// run returns the exit status and all that was printed.
func (s shop) run(line []string) (int, string) {
	step := s.begin(strings.Join(overlay(slices.Concat(line[:1], s.flags), line[1:]...), " "))
	_ = step.Wait()
	return step.ProcessState.ExitCode(), step.stdout.String() + step.stderr.String()
}

// outcome is what a run shows and leaves, less the times, the order of lines and what each cluster draws by lot.
func (s shop) outcome(line []string) string {
	status, output := s.run(line)
	byChance := regexp.MustCompile(
		`(?m)^.*(waiting for|: seed \(VM).*\n|^ *\d+\.\ds |127\.0\.0\.1:\d+|([0-9A-F]{2}:){31}[0-9A-F]{2}`)
	lines := strings.Split(byChance.ReplaceAllString(output, ""), "\n")
	s.Wait()
	state := s.State()
	for _, vm := range state.VMs {
		config := vm.Config
		lines = append(lines, fmt.Sprintln(vm.ID, vm.Name, vm.Node, vm.Pool, vm.Running, vm.Media, config["cores"],
			config["memory"], config["scsi0"], config["tags"], strings.Contains(config["description"], "expires")))
	}
	for _, iso := range state.ISOs {
		lines = append(lines, iso.Node+" "+iso.ID)
	}
	slices.Sort(lines)
	return fmt.Sprint(status, strings.Join(lines, "\n"))
}

// overlay adds flags to a command line, in place of any of the same name.
func overlay(line []string, flags ...string) []string {
	for _, flag := range flags {
		line = append(without(line, flag), flag)
	}
	return line
}

func without(line []string, flag string) []string {
	name, _, _ := strings.Cut(flag, "=")
	return slices.DeleteFunc(slices.Clone(line), func(word string) bool {
		return word == name || strings.HasPrefix(word, name+"=")
	})
}

func commandOf(t *testing.T, line string) *cobra.Command {
	cmd, _, err := newRoot().Find(strings.Fields(line))
	must(t, err)
	return cmd
}

func TestEveryFlagOfEveryCommandIsClassified(t *testing.T) {
	covered := map[string]bool{}
	for _, f := range forms() {
		cmd := commandOf(t, f.line)
		covered[cmd.CommandPath()] = true
		var has []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { has = append(has, flag.Name) })
		kinds := slices.AppendSeq([]string{f.uses, f.checks, f.warns, f.refuses, f.untried}, maps.Keys(f.trials))
		listed := strings.Fields(strings.Join(kinds, " "))
		if slices.Sort(has); !slices.Equal(has, slices.Sorted(slices.Values(listed))) {
			t.Errorf("%s has the flags\n%q, but its form lists\n%q", f.line, has, slices.Sorted(slices.Values(listed)))
		}
	}
	for commands := newRoot().Commands(); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		if cmd.Name() != "completion" { // cobra's own
			commands = append(commands, cmd.Commands()...)
		}
		if cmd.HasLocalFlags() && !covered[cmd.CommandPath()] {
			t.Errorf("%s has flags, but no form", cmd.CommandPath())
		}
	}
}

func TestEveryFlagIsUsedOrRefusedOrNamedAsIdle(t *testing.T) {
	t.Parallel()
	for _, f := range forms() {
		for flags, trial := range f.trials {
			t.Run(f.line+" with "+flags, func(t *testing.T) {
				t.Parallel()
				trial(t)
			})
		}
		if f.trials != nil {
			continue
		}
		t.Run(f.line, func(t *testing.T) { f.try(t, false) })
		if commandOf(t, f.line).Flags().Lookup("server") != nil && strings.Contains(f.uses, "sim") {
			t.Run(f.line+" through a server", func(t *testing.T) { f.try(t, true) })
		}
	}
}

func (f form) try(t *testing.T, throughServer bool) {
	t.Parallel()
	shared, line := newShop(t, throughServer), strings.Fields(f.line)
	uses, checks, refuses := strings.Fields(f.uses), strings.Fields(f.checks), strings.Fields(f.refuses)
	warns := strings.Fields(f.warns)
	if local := []string{"sim", "scenario", "parallel"}; throughServer {
		isLocal := func(flag string) bool { return slices.Contains(local, flag) }
		uses, checks = slices.DeleteFunc(uses, isLocal), slices.DeleteFunc(checks, isLocal)
		warns, refuses = slices.DeleteFunc(warns, isLocal), append(refuses, local...)
	}
	for _, flag := range refuses {
		sample := strings.Fields(f.sample(flag))
		before := len(shared.Requests())
		status, output := shared.run(overlay(line, sample[len(sample)-1]))
		named := regexp.MustCompile(`--` + flag + `\b|describe (a|one) VM`).MatchString(output)
		if sent := shared.Requests()[before:]; status != 2 || !named || slices.ContainsFunc(sent, isWrite) {
			t.Errorf("--%s is not refused: status %d\n%s", flag, status, output)
		}
	}
	for _, flag := range checks {
		wrong := "--" + flag + "=" + map[bool]string{true: "-1", false: "\x7f/"}[flag == "parallel"]
		if status, output := shared.run(overlay(line, wrong)); status != 2 || strings.Contains(output, "no use") {
			t.Errorf("%q is not found: status %d\n%s", wrong, status, output)
		}
	}
	outcome := func(line []string) string {
		if f.writes {
			return newShop(t, throughServer).outcome(line)
		}
		return shared.outcome(line)
	}
	plain := outcome(line)
	f.tryUsed(t, uses, plain, outcome)
	f.tryIdle(t, warns, plain, outcome)
}

// tryIdle gives all of the flags at once, as a script would.
func (f form) tryIdle(t *testing.T, flags []string, plain string, outcome func([]string) string) {
	line := strings.Fields(f.line)
	for _, flag := range flags {
		sample := strings.Fields(f.sample(flag))
		line = overlay(line, sample[len(sample)-1])
	}
	got, warning := outcome(line), regexp.MustCompile(`\nwarning: .* has no use for .*`)
	warned := strings.Fields(strings.ReplaceAll(strings.Join(warning.FindAllString(got, -1), ""), ",", ""))
	for _, flag := range flags {
		if !slices.Contains(warned, "--"+flag) {
			t.Errorf("--%s is ignored in silence:\n%s", flag, got)
		}
	}
	if warning.ReplaceAllString(got, "") != plain {
		t.Errorf("%q gives:\n%s\n\nand without those flags:\n%s", line, got, plain)
	}
}

func isWrite(r pvesim.Request) bool { return r.Method != http.MethodGet }

func (f form) tryUsed(t *testing.T, flags []string, plain string, outcome func([]string) string) {
	line := strings.Fields(f.line)
	if again := outcome(line); again != plain {
		t.Fatalf("two runs differ by themselves, so a difference proves nothing:\n%s\n\n%s", plain, again)
	}
	for _, flag := range flags {
		before, changed := plain, without(line, "--"+flag)
		if len(changed) == len(line) || flag == "template" {
			both, sample, hasBoth := strings.Cut(f.sample(flag), " | ")
			if changed = overlay(line, strings.Fields(both)...); hasBoth {
				before, changed = outcome(changed), overlay(changed, sample)
			}
		}
		after := outcome(changed)
		if after == before || strings.Contains(after, "has no use for --"+flag) {
			t.Errorf("--%s makes no difference, in %q:\n%s", flag, changed, after)
		}
	}
}

func TestWhatIsToBeDestroyedIsNeverLeftInDoubt(t *testing.T) {
	t.Parallel()
	s := newShop(t, false)
	for line, complaint := range map[string]string{
		"down --stack=other --stack=shop --yes":      "--stack was given more than once",
		"down --stack=shop --name=a --name=db --yes": "--name was given 2 times",
		"down --stack=shop --name= --yes":            "cannot be a VM's name",
		"down --stack=shop --vm= --yes":              "cannot be the name",
		"down --stack=shop --vm=db, --yes":           "cannot be the name",
		"down --name=db --stack= --yes":              "--stack is empty",
		"gc --all --stack= --yes":                    "either --stack",
	} {
		s.begin(line).exits(2, complaint)
	}
	if destroyed := s.Count(pvesim.VMDestroyed); destroyed != 0 {
		t.Errorf("%d VMs were destroyed", destroyed)
	}
}

func TestTheFirstReleasesCommandLinesStillWork(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	p := newPipeline(t, s.Client, sampleFiles())
	p.env = append(p.env, proxmoxVariables(s.Cluster)...)
	const vm = " --name new --stack ci --template debian-12 --cores 2 --user-data var.tmpl --var word=a --strict"
	for _, command := range []string{"check", "render", "build", "push", "doctor", "plan", "up", "ls"} {
		p.begin(command + vm).exits(0)
	}
	s.Holds("ci/new")
	p.begin("down --yes"+vm).exits(0, "down has no use for --template, --cores, --user-data, --var, --strict")
	p.begin("up shop.yaml --var word=a --parallel 2 --timeout 1ns --timeout 1h").exits(0, "no use for --parallel")
	p.begin("plan shop.yaml --var word=a --server= --stack= --exit-code").exits(0)
	p.begin("push shop.yaml --node= --storage local-lvm --seed-storage local").exits(0, "local:iso/")
	p.begin("gc --all --grace 0s --pushed --dry-run --yes").exits(0, "to remove")
	s.Holds("shop/db", "shop/new")
	p.begin("down shop.yaml --var word=a --yes").exits(0)
	s.Holds()
}
