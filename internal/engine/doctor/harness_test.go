package doctor_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"seedd/internal/console"
	"seedd/internal/dev/imagetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/engine"
	"seedd/internal/engine/doctor"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

const (
	user  = "ci@pve"
	token = "ci@pve!seedd"
)

// shop asks for every kind of privilege that a usual manifest does.
const shop = `
stack: shop
defaults: {template: debian-12, pool: shop, cores: 2, memory: 2G, disk: 10G, wait: cloud-init, config: {vga: serial0}}
vms:
  - {name: web, count: 2, nics: [{bridge: vmbr1, vlan: 20}]}
`

// site is a cluster with a brand-new, privilege-separated token.
type site struct {
	*pvesim.Cluster
	t     *testing.T
	cfg   pve.Config
	roles map[string][]string
	web   imagetest.Web
}

// grant is one privilege that a command gave.
type grant struct{ path, privilege string }

func scenario(version pvesim.Version) pvesim.Scenario {
	s := pvesim.Default()
	s.Version, s.Latency = version, pvesim.Instant()
	for i := range s.Nodes {
		s.Nodes[i].Bridges = []string{"vmbr0", "vmbr1"}
	}
	s.Pools = []pvesim.Pool{{Name: "shop"}}
	s.VMs = []pvesim.VM{{ID: 100, Name: "stranger"}}
	s.Users = []pvesim.User{{ID: user, Password: "password"}}
	s.Tokens = []pvesim.Token{{ID: token, Secret: "secret"}}
	return s
}

func eachVersion(t *testing.T, test func(t *testing.T, version pvesim.Version)) {
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V8, pvesim.V9} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func at(t *testing.T, s pvesim.Scenario, test func(*site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cluster, err := pvesim.New(s)
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		test(&site{
			Cluster: cluster, t: t, roles: map[string][]string{},
			cfg: pve.Config{
				Endpoints: []string{cluster.Endpoint()}, Token: cluster.Token(), Transport: cluster.Transport(),
			},
		})
	})
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) load(text string) *manifest.Stack {
	s.t.Helper()
	if text == "" {
		return nil
	}
	stack, err := manifest.Load(s.t.Context(), []byte(text), manifest.Options{})
	s.must(err)
	return stack
}

func (s *site) examine(text string) doctor.Report {
	s.t.Helper()
	diagnosis, err := doctor.Examine(s.t.Context(), s.cfg, s.load(text))
	s.must(err)
	return diagnosis
}

func (s *site) engine() *engine.Engine {
	client, err := pve.New(s.cfg)
	s.must(err)
	e := engine.New(client, 0)
	e.Web.Transport = &s.web
	return e
}

func (s *site) do(command engine.Command, scope engine.Scope) report.Report {
	req := engine.Request{Command: command, Scope: scope, Consent: engine.Yes()}
	return s.engine().Do(s.t.Context(), req, engine.Controls{})
}

func (s *site) up(text string) report.Report { return s.do(engine.Up, engine.Named(s.load(text))) }

func (s *site) down() report.Report { return s.do(engine.Down, engine.WholeStack("shop")) }

func (s *site) succeeds(r report.Report) report.Report {
	s.t.Helper()
	if !r.OK() {
		var text strings.Builder
		console.Problems(&text, r, console.Style{})
		s.t.Fatal(text.String())
	}
	return r
}

func (s *site) give(path string, privileges ...string) {
	s.t.Helper()
	for _, who := range []string{user, token} {
		s.must(s.Grant(who, pvesim.Grant{Path: path, Privileges: privileges}))
	}
}

func (s *site) members() []pvesim.VMState {
	return slices.DeleteFunc(s.State().VMs, func(vm pvesim.VMState) bool { return vm.Template || vm.ID == 100 })
}

func (s *site) writes() []pvesim.Request {
	return slices.DeleteFunc(s.Requests(), func(r pvesim.Request) bool { return r.Method == http.MethodGet })
}

func printed(diagnosis doctor.Report) string {
	var text strings.Builder
	console.Diagnosis(&text, diagnosis, false, console.Style{})
	return text.String()
}

// required returns the block of the printed diagnosis that a user would paste.
func required(diagnosis doctor.Report) string {
	_, block, _ := strings.Cut(printed(diagnosis), "\n# Required")
	block, _, _ = strings.Cut(block, "\n\n")
	return "#" + block
}

// paste runs the text in a real shell, with the variables set, and does to the cluster what its pveum commands say.
func (s *site) paste(text string, variables ...string) (given []grant) {
	s.t.Helper()
	shell := exec.Command(testenv.Program(s.t, "sh"), "-c", "pveum() { printf '%s\\t' \"$@\"; echo; }\n"+text)
	shell.Env = append([]string{"PATH="}, variables...)
	var complaints strings.Builder
	shell.Stderr = &complaints
	out, _ := shell.Output()
	if complaints.Len() > 0 && !strings.Contains(complaints.String(), "not set") {
		s.t.Fatalf("the shell said %s of:\n%s", &complaints, text)
	}
	for line := range strings.Lines(string(out)) {
		given = append(given, s.pveum(strings.Split(strings.TrimSuffix(line, "\t\n"), "\t"))...)
	}
	return given
}

func (s *site) pveum(args []string) (given []grant) {
	s.t.Helper()
	flags := map[string]string{}
	for i := 3; i < len(args); i += 2 {
		flags[args[i]] = args[i+1]
	}
	switch args[0] + " " + args[1] {
	case "pool add":
	case "role add":
		if s.roles[args[2]] == nil && flags["--privs"] != "" {
			s.roles[args[2]] = strings.Split(flags["--privs"], ",")
		}
	case "role modify":
		all := slices.Concat(s.roles[args[2]], strings.Split(flags["--privs"], ","))
		s.roles[args[2]] = slices.Compact(slices.Sorted(slices.Values(all)))
	case "acl modify":
		privileges := s.roles[flags["--roles"]]
		if privileges == nil {
			s.t.Fatalf("pveum %q: no such role", args)
		}
		for _, who := range []string{flags["--users"], flags["--tokens"]} {
			if who != "" {
				s.must(s.Grant(who,
					pvesim.Grant{Path: args[2], Privileges: privileges, NoPropagate: flags["--propagate"] == "0"}))
			}
		}
		for _, privilege := range privileges {
			given = append(given, grant{args[2], privilege})
		}
	default:
		s.t.Fatalf("unknown command: pveum %q", args)
	}
	return given
}

// follow does as the doctor says until it is content, filling in only the blanks that no grant can reveal.
func (s *site) follow(text string, templateVMID int) (given []grant) {
	s.t.Helper()
	for range 4 {
		diagnosis := s.examine(text)
		if diagnosis.OK {
			return given
		}
		given = append(given,
			s.paste(required(diagnosis), fmt.Sprint("TEMPLATE_VMID=", templateVMID), "SEED_STORAGE=cephfs",
				"IMAGE_STORAGE=cephfs")...)
		if after := s.examine(text); !diagnosis.RunAgain && !after.OK {
			s.t.Fatalf("it did not ask to be run again:\n%s\nand then said:\n%s", printed(diagnosis), printed(after))
		}
	}
	s.t.Fatalf("still not content:\n%s", printed(s.examine(text)))
	return nil
}

func (s *site) option(text, name string) doctor.Option {
	s.t.Helper()
	options := s.examine(text).Optional
	i := slices.IndexFunc(options, func(o doctor.Option) bool { return o.Name == name })
	if i < 0 {
		s.t.Fatalf("no option %q among %v", name, options)
	}
	return options[i]
}

// buy gives plainShop an optional grant, which must have been lacking and must then be seen.
func (s *site) buy(name string) {
	s.t.Helper()
	option := s.option(plainShop, name)
	s.paste(strings.Join(option.Commands, "\n"))
	if option.Granted || !s.option(plainShop, name).Granted {
		s.t.Fatalf("%s: granted was %v, and then %v", name, option.Granted, s.option(plainShop, name).Granted)
	}
}

func (s *site) says(diagnosis doctor.Report, name string, status doctor.Status, words ...string) {
	s.t.Helper()
	if !slices.ContainsFunc(diagnosis.Checks, func(c doctor.Check) bool {
		return c.Name == name && c.Status == status &&
			!slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Detail+c.Hint, w) })
	}) {
		s.t.Errorf("no check %q is %s with %q:\n%s", name, status, words, printed(diagnosis))
	}
}
