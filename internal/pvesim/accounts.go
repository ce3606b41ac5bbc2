package pvesim

import (
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// roleRule is a grant that was made through the API. Unlike a scenario's, it follows changes of its role.
type roleRule struct{ path, who, role string }

var (
	userID  = format(`[^\s:/!]+@[A-Za-z][A-Za-z0-9._-]+`, "value '%s' does not look like a valid user name")
	roleID  = format(`[A-Za-z0-9._-]+`, "role name '%s' contains invalid characters")
	tokenID = matching(`[A-Za-z][A-Za-z0-9._-]+`)
	aclPath = matching(`/|/(nodes|storage|sdn/zones)(/[\w.-]+)?|/sdn/zones/[\w.-]+/[\w.-]+(/\d+)?|` +
		`/pool(/[\w.-]+){0,3}|/vms(/[1-9]\d{2,})?|/access|/sdn`)
)

func (t *routeTable) addAccounts() {
	on := func(path, privilege string) func(*call) error {
		return func(r *call) error { return r.need(path, privilege) }
	}
	t.add(get, "/access/ticket", route{handle: func(*call) (any, error) { return nil, nil }, unprivileged: true})
	t.add(get, "/access/users", route{handle: (*call).listUsers, params: rules{"full": boolean}})
	t.add(post, "/access/users", route{handle: (*call).createUser, allow: (*call).mayCreateUser,
		params: rules{"userid": userID, "comment": maxLength(2048)}, required: []string{"userid"}})
	const token = "/access/users/{userid}/token/{tokenid}"
	t.add(post, token, route{handle: (*call).createToken, allow: (*call).mayChangeTokens,
		params: rules{"userid": userID, "tokenid": tokenID, "privsep": boolean, "comment": anyText}})
	t.add(remove, token, route{handle: (*call).deleteToken, allow: (*call).mayChangeTokens,
		params: rules{"userid": userID, "tokenid": tokenID}})

	t.add(get, "/access/roles", route{handle: (*call).listRoles, unprivileged: true})
	t.add(post, "/access/roles", route{handle: (*call).createRole, allow: on("/access", "Sys.Modify"),
		params: rules{"roleid": roleID, "privs": anyText}, required: []string{"roleid"}})
	t.add(put, "/access/roles/{roleid}", route{handle: (*call).updateRole, allow: on("/access", "Sys.Modify"),
		params: rules{"roleid": roleID, "privs": anyText, "append": boolean}})

	t.add(get, "/access/acl", route{handle: (*call).listRules, unprivileged: true})
	t.add(put, "/access/acl", route{handle: (*call).updateRules, required: []string{"path", "roles"},
		allow: func(r *call) error { return r.need(normalPath(r.params.get("path")), "Permissions.Modify") },
		params: rules{"path": aclPath, "roles": listOf(roleID), "users": listOf(userID), "tokens": anyText,
			"delete": boolean}})

	t.add(post, "/pools", route{handle: (*call).createPool, required: []string{"poolid"},
		allow:  func(r *call) error { return r.need("/pool/"+r.params.get("poolid"), "Pool.Allocate") },
		params: rules{"poolid": poolID, "comment": anyText}})
	t.add(get, "/storage/{storage}",
		route{handle: (*call).showStorageConfig, allow: onStorage("Datastore.Allocate"), unprivileged: true})
	t.add(put, "/storage/{storage}", route{handle: (*call).updateStorageConfig,
		allow: on("/storage", "Datastore.Allocate"), params: rules{"content": anyText, "digest": maxLength(64)}})
}

func (r *call) mayCreateUser() error {
	_, realm, _ := strings.Cut(r.params.get("userid"), "@")
	return firstError(r.need("/access/realm/"+realm, "Realm.AllocateUser"), r.need("/access/groups", "User.Modify"))
}

func (r *call) mayChangeTokens() error {
	if r.who == r.params.get("userid") {
		return nil
	}
	return r.need("/access/groups", "User.Modify")
}

// changeAccounts words a failure as the lock of the user file does.
func (r *call) changeAccounts(what string, change func() error) (any, error) {
	err := r.needQuorum()
	if err == nil {
		err = change()
	}
	if err != nil {
		return nil, die("%s failed: %s", what, strings.TrimSpace(err.Error()))
	}
	return nil, nil
}

func (r *call) listUsers() (any, error) {
	type token struct {
		Name    string `json:"tokenid"`
		Privsep int    `json:"privsep"`
	}
	type row struct {
		ID     string  `json:"userid"`
		Enable int     `json:"enable"`
		Tokens []token `json:"tokens"`
	}
	rows := []row{}
	for _, id := range slices.Sorted(maps.Keys(r.access.users)) {
		if id != r.who && !r.may("/access/groups", "User.Modify", "Sys.Audit") {
			continue
		}
		user := row{ID: id, Enable: 1}
		for _, full := range slices.Sorted(maps.Keys(r.access.tokens)) {
			if name, own := strings.CutPrefix(full, id+"!"); own && r.params.on("full") {
				user.Tokens = append(user.Tokens, token{name, flag(!r.access.tokens[full].Unseparated)})
			}
		}
		rows = append(rows, user)
	}
	return rows, nil
}

func (r *call) createUser() (any, error) {
	return r.changeAccounts("create user", func() error {
		id := r.params.get("userid")
		if _, exists := r.access.users[id]; exists {
			return die("user '%s' already exists", id)
		}
		return r.addUser(User{ID: id})
	})
}

func (r *call) createToken() (any, error) {
	user := r.params.get("userid")
	token := Token{
		ID: user + "!" + r.params.get("tokenid"), Secret: r.randomUUID(), Unseparated: r.params.get("privsep") == "0",
	}
	if _, exists := r.access.users[user]; !exists {
		return nil, die("no such user ('%s')", user)
	}
	if _, exists := r.access.tokens[token.ID]; exists {
		return nil, badParam("tokenid", "Token already exists.")
	}
	if _, err := r.changeAccounts("generating token", func() error { return r.addToken(token) }); err != nil {
		return nil, err
	}
	info := map[string]int{"privsep": flag(!token.Unseparated)}
	return map[string]any{"full-tokenid": token.ID, "value": token.Secret, "info": info}, nil
}

func (r *call) deleteToken() (any, error) {
	user, name := r.params.get("userid"), r.params.get("tokenid")
	id := user + "!" + name
	if _, exists := r.access.tokens[id]; !exists {
		return nil, die("no such token '%s' for user '%s'", name, user)
	}
	return r.changeAccounts("deleting token", func() error {
		delete(r.access.tokens, id)
		for _, byWho := range r.access.grants {
			delete(byWho, id)
		}
		r.access.rules = slices.DeleteFunc(r.access.rules, func(rule roleRule) bool { return rule.who == id })
		return nil
	})
}

func (r *call) listRoles() (any, error) {
	type row struct {
		ID         string `json:"roleid"`
		Privileges string `json:"privs"`
		Special    int    `json:"special"`
	}
	rows := []row{{Administrator, r.version.privileges().String(), 1}, {NoAccess, "", 1}}
	for _, id := range slices.Sorted(maps.Keys(r.access.roles)) {
		rows = append(rows, row{id, r.access.roles[id].String(), 0})
	}
	return rows, nil
}

func (p privileges) String() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(privilegeNames()),
		func(name string) bool { return p&privilegeBit(name) == 0 }), ",")
}

func (r *call) createRole() (any, error) {
	id := r.params.get("roleid")
	if strings.HasPrefix(strings.ToUpper(id), "PVE") && r.version >= V8 {
		return nil, badParam("roleid", "cannot use role ID starting with the (case-insensitive) 'PVE' namespace")
	}
	return r.changeAccounts("create role", func() error {
		if _, exists := r.access.roles[id]; exists {
			return die("role '%s' already exists", id)
		}
		return r.setRole(id, 0)
	})
}

func (r *call) updateRole() (any, error) {
	return r.changeAccounts("update role", func() error {
		id := r.params.get("roleid")
		kept, exists := r.access.roles[id]
		if !exists {
			return die("role '%s' does not exist", id)
		}
		if !r.params.on("append") {
			kept = 0
		}
		return r.setRole(id, kept)
	})
}

func (r *call) setRole(id string, set privileges) error {
	for _, name := range splitList(r.params.get("privs")) {
		if privilegeBit(name)&r.version.privileges() == 0 {
			return die("invalid privilege '%s'", name)
		}
		set |= privilegeBit(name)
	}
	r.access.roles[id] = set
	return nil
}

// listRules leaves out a scenario's grants, which have no role.
func (r *call) listRules() (any, error) {
	rows := []map[string]any{}
	for _, rule := range r.access.rules {
		kind := "user"
		if rule.who != userOf(rule.who) {
			kind = "token"
		}
		if r.may("/access", "Sys.Audit") || r.may(rule.path, "Permissions.Modify") {
			rows = append(rows,
				map[string]any{"path": rule.path, "type": kind, "ugid": rule.who, "roleid": rule.role, "propagate": 1})
		}
	}
	return rows, nil
}

func (r *call) updateRules() (any, error) {
	return r.changeAccounts("ACL update", func() error {
		changed := slices.Clone(r.access.rules)
		for _, role := range splitList(r.params.get("roles")) {
			if _, exists := r.access.roles[role]; !exists {
				return die("role '%s' does not exist", role)
			}
			for _, who := range splitList(r.params.get("users") + "," + r.params.get("tokens")) {
				if _, exists := r.access.users[userOf(who)]; !exists {
					return die("user '%s' does not exist", userOf(who))
				}
				if user, name, isToken := strings.Cut(who, "!"); isToken && r.access.tokens[who].ID == "" {
					return die("no such token '%s' for user '%s'", name, user)
				}
				rule := roleRule{normalPath(r.params.get("path")), who, role}
				changed = slices.DeleteFunc(changed, func(other roleRule) bool { return other == rule })
				if !r.params.on("delete") {
					changed = append(changed, rule)
				}
			}
		}
		r.access.rules = changed
		return nil
	})
}

// at returns what was granted on the path itself.
func (a *accessList) at(path, who string) rights {
	r := a.grants[path][who]
	for _, rule := range a.rules {
		if rule.path == path && rule.who == who {
			r = rights{r.held | a.roles[rule.role], r.propagating | a.roles[rule.role]}
		}
	}
	return r
}

func (r *call) createPool() (any, error) {
	return r.changeAccounts("create pool", func() error {
		name := r.params.get("poolid")
		if _, exists := r.pools[name]; exists {
			return die("pool '%s' already exists", name)
		}
		r.pools[name] = Pool{Name: name}
		return nil
	})
}

// storageDigest covers the settings of every storage.
func (w *world) storageDigest() string {
	sum := sha1.New()
	for _, s := range w.storages {
		fmt.Fprintln(sum, s.Name, s.Content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (r *call) showStorageConfig() (any, error) {
	s, err := r.findStorage(r.params.get("storage"))
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"storage": s.Name, "type": s.Type, "content": strings.Join(s.Content, ","), "digest": r.storageDigest(),
	}, nil
}

func (r *call) updateStorageConfig() (any, error) {
	s, err := r.findStorage(r.params.get("storage"))
	if err != nil {
		return nil, err
	}
	content := splitList(r.params.get("content"))
	switch {
	case r.params.has("digest") && r.params.get("digest") != r.storageDigest():
		err = die("detected modified configuration - file changed by other user? Try again.")
	case slices.Contains(content, "import") && (!s.files || r.version == V7):
		// Proxmox only warns of a type that the storage cannot hold.
		content = slices.DeleteFunc(content, func(kind string) bool { return kind == "import" })
	default:
		err = r.needQuorum()
	}
	if err != nil {
		return nil, die("update storage failed: %s", strings.TrimSpace(err.Error()))
	}
	if len(content) > 0 {
		s.Content = content
	}
	return map[string]string{"storage": s.Name, "type": s.Type}, nil
}

// answerChallenge is the second half of a login with a second factor.
func (r *call) answerChallenge(user User) bool {
	challenged := r.access.challenges[r.params.get("tfa-challenge")] == user.ID
	return challenged && user.TOTP != "" && r.params.get("password") == "totp:"+user.TOTP
}
