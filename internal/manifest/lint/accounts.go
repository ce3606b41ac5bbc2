package lint

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

func userRule() rule {
	// Inside a user, cloud-init takes hyphens for underscores.
	return all(wantsOneOf("name", "snapuser"), mapOf(warnOfUnknown, eitherSpelling(keys{
		"name":                must(str),
		"ssh_authorized_keys": byShape(authorizedKeys, listOf(authorizedKeys), texts),
		"plain_text_passwd":   asWritten(diag.Error),
		"hashed_passwd":       all(asWritten(diag.Error), hashed("put it under plain_text_passwd")),
		"passwd":              byShape(hashed("put it under plain_text_passwd"), text, text),
		"groups":              byShape(text, texts, named(should(null))),
		"sudo":                byShape(sudoRule, texts, text),
		"uid":                 should(integer | str),
		"doas ssh_import_id":  texts,

		"expiredate gecos homedir inactive primary_group selinux_user shell snapuser": text,

		"create_groups lock_passwd no_create_home no_log_init no_user_group ssh_redirect_user system": strictFlag,
	})))
}

func sudoRule(c *checker, name string, node *yaml.Node) {
	if !isFalse(node) {
		text(c, name, node)
	}
}

// usersAsMap tells the old form, with a key for each user, from a list that lost its dash.
func usersAsMap(c *checker, name string, node *yaml.Node) {
	if typeOf(child(node, "name")) == str {
		c.want(list, name, node, "the guest does not create this user")
	}
}

func passwordsRule() rule {
	pair := all(must(str), byShape(func(c *checker, name string, node *yaml.Node) {
		if typeOf(node) == str && !strings.Contains(node.Value, ":") {
			c.warn(at(node), name+" has no colon, so the guest sets no password", "write NAME:PASSWORD")
		}
	}, nil, nil))
	return mapOf(warnOfUnknown, keys{
		"expire": flag,
		"list":   byShape(text, listOf(pair), must(str)),
		"users": listOf(all(needs("name"), passwordType, mapOf(warnOfUnknown, keys{
			"name password": must(str),
			"type":          oneOf(diag.Error, "text hash RANDOM"),
		}))),
	})
}

func passwordType(c *checker, name string, user *yaml.Node) {
	kind, password := child(user, "type"), child(user, "password")
	switch random := kind != nil && kind.Value == "RANDOM"; {
	case user.Kind != yaml.MappingNode, typeOf(kind) == anyType:
	case random && password != nil:
		c.warn(at(password), "with type RANDOM, the guest ignores password", "remove one of them")
	case !random && password == nil:
		c.warn(at(user), name+" has no password, so the guest sets none", "add password, or type: RANDOM")
	case typeOf(password) == str && (kind == nil || kind.Value == "hash"):
		c.apply(hashed("add type: text"), "password", password)
	}
}

// passwordHash is what crypt gives, or a mark that locks the account.
var passwordHash = pattern(`^(\$\w+[$,].*|[./0-9A-Za-z]{13}|[!*].*|)\s*$`)

func hashed(fix string) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if typeOf(node)&scalar != 0 && !c.windows && !passwordHash().MatchString(node.Value) {
			c.warn(at(node), "the guest takes "+name+" for a hash, and this is none, so nobody can log in with it",
				fix+", or give the output of mkpasswd")
		}
	}
}

// seemsForWindows knows cloudbase-init's keys and Windows' groups. There, passwd is text and no user is the default.
func seemsForWindows(root *yaml.Node) bool {
	users := child(root, "users")
	isGroup := func(node *yaml.Node) bool {
		return node.Value == "Users" || strings.Contains(node.Value, "Administrators")
	}
	return child(root, "set_hostname") != nil || child(root, "set_timezone") != nil ||
		(users != nil && find(users, isGroup) != nil)
}

// namesIn returns the names that a value of users, user or groups gives, in any of its forms.
func namesIn(node *yaml.Node) (names []string) {
	switch name := child(node, "name"); {
	case node == nil:
	case name != nil:
		return []string{name.Value}
	case node.Kind == yaml.ScalarNode:
		return strings.FieldsFunc(node.Value, func(r rune) bool { return r == ',' || r == ' ' })
	default:
		for i, below := range node.Content {
			if node.Kind == yaml.SequenceNode || i%2 == 0 {
				names = append(names, namesIn(below)...)
			}
		}
	}
	return names
}

// earlyOwners warns of a file whose owner the guest makes only after it has written the files.
func (c *checker) earlyOwners(root *yaml.Node) {
	files := child(root, "write_files")
	if typeOf(files) != list {
		return
	}
	const defaultUsers = "almalinux alpine arch centos cloud-user debian fedora opensuse rocky ubuntu"
	later := map[string]bool{}
	for _, name := range slices.Concat(strings.Fields(defaultUsers),
		namesIn(child(root, "users")), namesIn(child(root, "user")), namesIn(child(root, "groups"))) {
		// Every image has these.
		later[name] = !slices.Contains([]string{"root", "adm", "sudo", "wheel", "users"}, name)
	}
	for _, file := range files.Content {
		owner, deferred := child(file, "owner"), child(file, "defer")
		if typeOf(owner) != str || (deferred != nil && !isFalse(deferred)) {
			continue
		}
		if user, group, _ := strings.Cut(owner.Value, ":"); later[user] || later[group] {
			c.warn(at(owner), "the guest writes files before it makes users and groups, so unless the image has this "+
				"owner, it fails here and writes none of the later files", "add defer: true")
		}
	}
}

// keysReachSomebody warns where the keys for the default user get nobody in.
func (c *checker) keysReachSomebody(root *yaml.Node) {
	users, own := child(root, "users"), child(root, "ssh_authorized_keys")
	names := namesIn(users)
	unsure := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, jinjaMark) })
	noDefault := typeOf(users) != null && typeOf(child(root, "user")) == null && !slices.Contains(names, "default") &&
		!unsure && !isFalse(child(root, "disable_root"))
	const fix = "add default to users, or give the keys to one of the users"
	switch allowed := child(root, "allow_public_ssh_keys"); {
	case c.windows:
	case noDefault && own != nil && len(own.Content) > 0:
		c.warn(at(users), "users lacks default, so no user gets the default user's SSH keys", fix)
	case noDefault:
		c.ifKeys(at(users), "users lacks default, so no user gets the manifest's ssh_keys", fix)
	case isFalse(allowed):
		c.ifKeys(at(allowed), "with this, the guest drops the manifest's ssh_keys", "remove it")
	}
}

// ifKeys keeps a warning for the VMs whose keys only meta-data has.
func (c *checker) ifKeys(at diag.Position, message, hint string) {
	c.warnAside(&c.verdict.ofKeys, at, message, hint)
}

func isFalse(node *yaml.Node) bool {
	return node != nil && slices.Contains([]string{"false", "no", "off"}, strings.ToLower(node.Value))
}
