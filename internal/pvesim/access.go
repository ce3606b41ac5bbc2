package pvesim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Two roles may stand among a grant's privileges.
const (
	Administrator = "Administrator"
	NoAccess      = "NoAccess"
)

const rootUser = "root@pam"

// User is an account. Its grants are also the most that its tokens can have.
type User struct {
	ID       string  `yaml:"id"` // user@realm
	Password string  `yaml:"password"`
	Grants   []Grant `yaml:"grants"`
	// TFA makes a password login ask for a second factor. TOTP, if set, is the one code that is accepted.
	TFA  bool   `yaml:"tfa"`
	TOTP string `yaml:"totp"`
}

// Token is an API token of an existing user. It has what both it and its user were granted.
type Token struct {
	ID     string  `yaml:"id"` // user@realm!name
	Secret string  `yaml:"secret"`
	Grants []Grant `yaml:"grants"`
	// Unseparated gives the token all of its user's privileges, whatever its own grants.
	Unseparated bool `yaml:"unseparated"`
}

// String returns the token as a client sends it.
func (t Token) String() string { return t.ID + "=" + t.Secret }

// Grant gives privileges on a path and below. As in Proxmox, a grant on a deeper path replaces what was inherited.
type Grant struct {
	Path        string   `yaml:"path"`
	Privileges  []string `yaml:"privileges"`
	NoPropagate bool     `yaml:"no_propagate"`
}

// privileges is a set, with one bit for each name in privilegeNames.
type privileges uint64

const noAccessBit privileges = 1 << 63

var privilegeNames = sync.OnceValue(func() []string {
	return strings.Fields(`Datastore.Allocate Datastore.AllocateSpace Datastore.AllocateTemplate Datastore.Audit
		Group.Allocate Mapping.Audit Mapping.Modify Mapping.Use Permissions.Modify Pool.Allocate Pool.Audit
		Realm.Allocate Realm.AllocateUser SDN.Allocate SDN.Audit SDN.Use
		Sys.AccessNetwork Sys.Audit Sys.Console Sys.Incoming Sys.Modify Sys.PowerMgmt Sys.Syslog User.Modify
		VM.Allocate VM.Audit VM.Backup VM.Clone VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk
		VM.Config.HWType VM.Config.Memory VM.Config.Network VM.Config.Options VM.Console
		VM.GuestAgent.Audit VM.GuestAgent.FileRead VM.GuestAgent.FileSystemMgmt VM.GuestAgent.FileWrite
		VM.GuestAgent.Unrestricted VM.Migrate VM.Monitor VM.PowerMgmt VM.Replicate VM.Snapshot VM.Snapshot.Rollback`)
})

func privilegeBit(name string) privileges {
	if i, found := slices.BinarySearch(privilegeNames(), name); found {
		return 1 << i
	}
	return 0
}

func (v Version) privileges() privileges {
	var all privileges
	for i, name := range privilegeNames() {
		known := true
		switch {
		case name == "VM.Monitor":
			known = v < V9
		case name == "VM.Replicate" || strings.HasPrefix(name, "VM.GuestAgent."):
			known = v >= V9
		case name == "SDN.Use" || name == "Sys.AccessNetwork" || strings.HasPrefix(name, "Mapping."):
			known = v >= V8
		}
		if known {
			all |= 1 << i
		}
	}
	return all
}

// rights are the privileges held on a path, and those of them that reach below it.
type rights struct{ held, propagating privileges }

type accessList struct {
	users   map[string]User
	tokens  map[string]Token
	grants  map[string]map[string]rights // by path, then by user or token
	tickets map[string]ticket

	challenges map[string]string // who owes a second factor, by half ticket
	roles      map[string]privileges
	rules      []roleRule
}

func newAccessList() accessList {
	return accessList{
		users: map[string]User{}, tokens: map[string]Token{}, grants: map[string]map[string]rights{},
		tickets: map[string]ticket{}, challenges: map[string]string{}, roles: map[string]privileges{},
	}
}

func userOf(who string) string {
	user, _, _ := strings.Cut(who, "!")
	return user
}

func (w *world) addUser(u User) error {
	if !strings.Contains(u.ID, "@") || strings.Contains(u.ID, "!") {
		return fmt.Errorf("user %q is not of the form user@realm", u.ID)
	}
	w.access.users[u.ID] = u
	return each(u.Grants, func(g Grant) error { return w.grant(u.ID, g) })
}

func (w *world) addToken(t Token) error {
	if _, known := w.access.users[userOf(t.ID)]; !known || !strings.Contains(t.ID, "!") || t.Secret == "" {
		return fmt.Errorf("token %q needs a secret, and the form user@realm!name with a user that exists", t.ID)
	}
	w.access.tokens[t.ID] = t
	return each(t.Grants, func(g Grant) error { return w.grant(t.ID, g) })
}

func (w *world) parsePrivileges(names []string) (privileges, error) {
	var set privileges
	known := w.version.privileges()
	for _, name := range names {
		switch {
		case name == Administrator:
			set |= known
		case name == NoAccess:
			set |= noAccessBit
		case privilegeBit(name)&known == 0:
			return 0, fmt.Errorf("invalid privilege '%s' on Proxmox VE %s", name, w.version)
		}
		set |= privilegeBit(name)
	}
	return set, nil
}

func (w *world) grant(who string, g Grant) error {
	_, isUser := w.access.users[who]
	if _, isToken := w.access.tokens[who]; !isUser && !isToken {
		return fmt.Errorf("no user or token %q", who)
	}
	set, err := w.parsePrivileges(g.Privileges)
	if err != nil || set == 0 {
		return err
	}
	path := normalPath(g.Path)
	if w.access.grants[path] == nil {
		w.access.grants[path] = map[string]rights{}
	}
	r := w.access.grants[path][who]
	r.held |= set
	if !g.NoPropagate {
		r.propagating |= set
	}
	w.access.grants[path][who] = r
	return nil
}

func normalPath(path string) string { return "/" + strings.Join(splitPath(path), "/") }

// granted returns the deepest grant that reaches the path.
func (w *world) granted(who, path string) rights {
	if r := w.access.at(path, who); r.held != 0 {
		return r
	}
	for len(path) > 1 {
		path = path[:max(1, strings.LastIndexByte(path, '/'))]
		if r := w.access.at(path, who); r.propagating != 0 {
			return rights{r.propagating, r.propagating}
		}
	}
	return rights{}
}

// ownRights adds what the path's pools give, for a user or token alone.
func (w *world) ownRights(who, path string) rights {
	r := w.granted(who, path)
	if id, isVM := strings.CutPrefix(path, "/vms/"); isVM {
		if n, _ := strconv.Atoi(id); w.vms[n] != nil && w.vms[n].pool != "" {
			r.held |= w.granted(who, "/pool/"+w.vms[n].pool).held
		}
	} else if name, isStorage := strings.CutPrefix(path, "/storage/"); isStorage {
		for _, pool := range w.pools {
			if slices.Contains(pool.Storages, name) {
				r.held |= w.granted(who, "/pool/"+pool.Name).held
			}
		}
	}
	if r.held&noAccessBit != 0 {
		return rights{}
	}
	return r
}

func (w *world) rights(who, path string) rights {
	user := userOf(who)
	r := w.ownRights(user, path)
	if user == rootUser {
		r = rights{w.version.privileges(), w.version.privileges()}
	}
	if who != user && !w.access.tokens[who].Unseparated {
		own := w.ownRights(who, path)
		r = rights{r.held & own.held, r.propagating & own.propagating}
	}
	return r
}

func (p *proc) may(path string, anyOf ...string) bool {
	held := p.rights(p.who, path).held
	return slices.ContainsFunc(anyOf, func(name string) bool { return held&privilegeBit(name) != 0 })
}

func (p *proc) need(path string, anyOf ...string) error {
	if p.may(path, anyOf...) {
		return nil
	}
	return forbidden(path + ", " + strings.Join(anyOf, "|"))
}

func vmACLPath(id int) string { return "/vms/" + strconv.Itoa(id) }

func (r *call) showPermissions() (any, error) {
	paths := []string{r.params.get("path")}
	if !r.params.has("path") {
		paths = r.pathsWithGrants()
	}
	who := cmp.Or(r.params.get("userid"), r.who)
	if who != r.who && userOf(who) != r.who && !r.may("/access", "Sys.Audit") {
		return nil, forbidden("/access, Sys.Audit")
	}
	all := map[string]map[string]int{}
	for _, path := range paths {
		held, named := r.rights(who, normalPath(path)), map[string]int{}
		for i, name := range privilegeNames() {
			if held.held&(1<<i) != 0 {
				named[name] = flag(held.propagating&(1<<i) != 0)
			}
		}
		if len(named) > 0 || r.params.has("path") {
			all[path] = named
		}
	}
	return all, nil
}

func (w *world) pathsWithGrants() []string {
	paths := []string{"/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"}
	for path := range w.access.grants {
		paths = append(paths, path)
	}
	for _, rule := range w.access.rules {
		paths = append(paths, rule.path)
	}
	for _, v := range w.vms {
		if v.pool != "" {
			paths = append(paths, vmACLPath(v.id))
		}
	}
	for _, pool := range w.pools {
		for _, name := range pool.Storages {
			paths = append(paths, "/storage/"+name)
		}
	}
	return paths
}
