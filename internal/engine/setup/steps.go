package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/access"
	"seedd/internal/report"
	"seedd/pve"
)

const comment = "Made by seedd setup"

// step is one line of the plan.
type step struct {
	words string
	needs []access.Need // of the administrator
	do    func(context.Context) error
}

func need(path, privilege string) access.Need {
	return access.Need{Paths: []string{path}, Privileges: []string{privilege}}
}

// missing returns the steps between the site and the goal.
func (r *Run) missing(ctx context.Context, admin *pve.Client, s site, g goal) ([]step, error) {
	steps := roleSteps(admin, s, g)
	if !slices.Contains(s.Pools, r.Pool) {
		needs := []access.Need{need("/pool/"+r.Pool, "Pool.Allocate"), need("/pool/"+r.Pool, "Pool.Audit")}
		steps = append(steps, step{"make pool " + r.Pool + ", which new VMs will join", needs,
			func(ctx context.Context) error { return admin.AddPool(ctx, r.Pool, comment) }})
	}
	user, exists := s.Users[r.User]
	if !exists {
		steps = append(steps, step{
			"make user " + r.User + ", without a password",
			[]access.Need{need("/access/realm/pve", "Realm.AllocateUser")},
			func(ctx context.Context) error { return admin.AddUser(ctx, r.User, comment) },
		})
	}
	tokenWorks, err := r.tokenWorks(ctx, user)
	if err != nil {
		return nil, err
	}
	if !tokenWorks {
		steps = append(steps, r.tokenStep(admin, slices.Contains(user.Tokens, r.TokenName)))
	}
	for _, grant := range g.grants {
		rules, err := r.missingRules(ctx, admin, s, grant, tokenWorks)
		if err != nil {
			return nil, err
		}
		if len(rules) > 0 {
			steps = append(steps, grantStep(admin, grant, rules))
		}
	}
	if g.importOn != "" && !s.imports(g.importOn) {
		steps = append(steps, step{
			"turn on the content type import for storage " + g.importOn + " (--no-import leaves it off)",
			[]access.Need{need("/storage", "Datastore.Allocate")},
			func(ctx context.Context) error { return admin.AllowContent(ctx, g.importOn, "import") },
		})
	}
	return steps, nil
}

func (s site) imports(name string) bool {
	for _, node := range s.Online() {
		if storage, _ := node.Storage(name); storage.Holds("import") {
			return true
		}
	}
	return false
}

func roleSteps(admin *pve.Client, s site, g goal) (steps []step) {
	for _, role := range g.roles() {
		has, exists := s.Roles[string(role)]
		lacks := without(role.privileges(s.Version), has)
		words, write := "make role %s: %s", admin.AddRole
		if exists {
			words, write = "add to role %s: %s", admin.ExtendRole
		}
		if len(lacks) > 0 {
			steps = append(steps, step{
				fmt.Sprintf(words, role, strings.Join(lacks, " ")), []access.Need{need("/access", "Sys.Modify")},
				func(ctx context.Context) error { return write(ctx, string(role), lacks) },
			})
		}
	}
	return steps
}

func (r *Run) tokenStep(admin *pve.Client, exists bool) step {
	words := "make token " + r.tokenID()
	if exists {
		words = "replace token " + r.tokenID() + ", whose secret is not saved here; whatever else uses it is locked out"
	}
	return step{words: words, do: func(ctx context.Context) error {
		if exists {
			if err := admin.RemoveToken(ctx, r.User, r.TokenName); err != nil {
				return err
			}
		}
		token, err := admin.AddToken(ctx, r.User, r.TokenName, comment)
		if err != nil {
			return err
		}
		r.Token = token
		return r.Save(token)
	}}
}

// missingRules covers the token and its user, since a token has only what both were granted.
func (r *Run) missingRules(
	ctx context.Context, admin *pve.Client, s site, grant grant, tokenStays bool,
) (rules []pve.Rule, err error) {
	forUser := pve.Rule{Path: grant.path, Who: r.User, Role: string(grant.role)}
	forToken := pve.Rule{Path: grant.path, Who: r.tokenID(), Role: string(grant.role)}
	if !tokenStays || !slices.Contains(s.Rules, forToken) {
		rules = append(rules, forToken)
	}
	if slices.Contains(s.Rules, forUser) {
		return rules, nil
	}
	_, exists := s.Users[r.User]
	if !exists ||
		slices.ContainsFunc(s.Rules, func(o pve.Rule) bool { return o.Who == r.User && o.Path == grant.path }) {
		return append(rules, forUser), nil
	}
	// The user's first rule on a path would replace what it inherits, which its other tokens may live on.
	inherited, err := admin.PrivilegesOf(ctx, r.User, grant.path)
	held, wanted := slices.Collect(maps.Keys(inherited)), grant.role.privileges(s.Version)
	switch {
	case err != nil || len(without(wanted, held)) == 0:
		return rules, err
	case len(without(held, wanted)) > 0:
		return nil, report.Errorf(report.InvalidInput, "a grant on %s would take away what %s inherits there",
			grant.path, r.User).Fix("let setup make a user of its own, as with --user seedd-cli@pve")
	}
	return append(rules, forUser), nil
}

func grantStep(admin *pve.Client, grant grant, rules []pve.Rule) step {
	return step{
		fmt.Sprintf("grant %s on %s, to %s", grant.role, grant.path, grant.role.allows()),
		[]access.Need{need(grant.path, "Permissions.Modify")},
		func(ctx context.Context) error {
			for _, rule := range rules {
				if err := admin.AddRule(ctx, rule); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
