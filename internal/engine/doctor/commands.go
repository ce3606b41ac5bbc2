package doctor

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"seedd/internal/engine/access"
	"seedd/pve"
)

// writer turns grants into pveum commands, and collects what their reader must know.
type writer struct {
	client *pve.Client
	guess  guesses
	blanks []Blank
	notes  []string
}

// commands returns the roles first, and last the grants that have a blank, at which a shell stops if it is not set.
func (w *writer) commands(ctx context.Context, grants []access.Grant) ([]string, error) {
	var roles, known, blank []string
	for _, grant := range grants {
		privileges, err := w.withInherited(ctx, grant)
		if err != nil {
			return nil, err
		}
		role, command := w.role(grant.Path, privileges)
		roles = appendNew(roles, command)
		rest := " --roles " + role + w.grantees()
		if grant.Path == "/" {
			rest += " --propagate 0"
		}
		if path, variable := w.guess.spell(grant.Path); variable.Name != "" {
			w.blanks = appendNew(w.blanks, variable)
			blank = append(blank, `pveum acl modify "`+strings.Replace(path, "}", ":?}", 1)+`"`+rest)
		} else {
			known = append(known, "pveum acl modify "+quote(path)+rest)
			w.noteZone(path)
		}
	}
	// The template's goes first, since seeing it lets the next run fill in the other blanks.
	slices.Reverse(blank)
	return slices.Concat(roles, known, blank), nil
}

// withInherited adds what reaches the path from above, which a grant on the path itself would otherwise take away.
func (w *writer) withInherited(ctx context.Context, grant access.Grant) ([]string, error) {
	if grant.Path == "/" {
		return grant.Privileges, nil
	}
	parent := "/" + strings.TrimPrefix(grant.Path[:strings.LastIndex(grant.Path, "/")], "/")
	above, err := w.client.Permissions(ctx, parent)
	if err != nil {
		return nil, err
	}
	here, err := w.client.Permissions(ctx, grant.Path)
	privileges := slices.Clone(grant.Privileges)
	for privilege, propagates := range here[grant.Path] {
		if propagates && above[parent][privilege] {
			privileges = appendNew(privileges, privilege)
		}
	}
	slices.Sort(privileges)
	return privileges, err
}

// role returns a role with the privileges, and the command that makes it. A role of several is for one holder on one
// path, so that adding to it later gives nothing to anybody else.
func (w *writer) role(path string, privileges []string) (name, command string) {
	if len(privileges) == 1 {
		name = "seedd-" + privileges[0]
		return name, fmt.Sprintf("pveum role add %s --privs %s", name, privileges[0])
	}
	path, _ = w.guess.spell(path)
	name = strings.Join(regexp.MustCompile(`[\w.-]+`).FindAllString(w.client.User()+" on "+path, -1), "-")
	name = "seedd-" + strings.TrimPrefix(name, "seedd-")
	return name, fmt.Sprintf("pveum role add %s; pveum role modify %[1]s --append 1 --privs %s",
		name, quote(strings.Join(privileges, ",")))
}

// grantees names both token and user, since a privilege-separated token has only what both have.
func (w *writer) grantees() string {
	who := w.client.User()
	user, _, isToken := strings.Cut(who, "!")
	if !isToken {
		return " --users " + quote(who)
	}
	if user == "root@pam" {
		return " --tokens " + quote(who)
	}
	w.notes = appendNew(w.notes,
		"A token has only what its user has too. But a grant replaces what is inherited from a higher path: "+
			"if "+user+" has wider rights already, leave out --users.")
	return " --tokens " + quote(who) + " --users " + quote(user)
}

func (w *writer) noteZone(path string) {
	if name, ok := strings.CutPrefix(path, access.BridgePath("")); ok && !strings.HasPrefix(name, "vmbr") {
		w.notes = appendNew(w.notes, "If "+name+" is an SDN network, put its zone in place of localnetwork.")
	}
}

// quote makes one word for a POSIX shell.
func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@/.,_-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
