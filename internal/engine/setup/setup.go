// Package setup gives seedd a token of its own on a cluster, with the least privileges that its commands take.
// Like any run, it looks at what is there and does what is missing, so running it again is the whole recovery.
package setup

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"seedd/internal/engine/access"
	"seedd/internal/engine/explain"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

// Wish is what the token is for. Where a list or a storage is empty, setup chooses.
type Wish struct {
	User, Pool string
	TokenName  string

	Storages     []string // for disks
	SeedStorage  string
	ImageStorage string
	NoImport     bool     // no storage's settings may be changed
	Bridges      []string // each NAME, or ZONE/NAME for an SDN network
	Templates    []string // existing ones to clone, by name or VMID
}

func (w Wish) tokenID() string { return w.User + "!" + w.TokenName }

// Validate returns a *report.Error for a name that Proxmox would refuse, or that a shell would not take as a word.
func (w Wish) Validate() error {
	const name = `[A-Za-z][\w.-]*`
	for _, rule := range []struct {
		what, pattern, example string
		values                 []string
	}{
		{"user", `\w[\w.-]{0,50}@pve`, "seedd@pve", []string{w.User}},
		{"pool", name, "seedd", []string{w.Pool}},
		{"token's name", name + `[\w.-]`, "laptop", []string{w.TokenName}},
		{"storage", name, "local-lvm", w.Storages},
		{"storage", `(` + name + `)?`, "local", []string{w.SeedStorage, w.ImageStorage}},
		{"bridge", `(` + name + `/)?` + name, "vmbr0, or zone/vnet", w.Bridges},
		{"template", `\w[\w.-]*`, "9000", w.Templates},
	} {
		for _, value := range rule.values {
			if !regexp.MustCompile(`^` + rule.pattern + `$`).MatchString(value) {
				return report.Errorf(report.InvalidInput, "%q cannot be the %s", value, rule.what).
					Fix("write it like %s", rule.example)
			}
		}
	}
	return nil
}

// Run is one setup of one cluster.
type Run struct {
	Wish
	Admin pve.Config // the cluster, and an administrator's login
	// Token is what an earlier run saved for this cluster, if anything.
	Token string
	// Agree is shown the plan before the first write. Its error ends the run.
	Agree func(Plan) error
	// Save is given the token as soon as there is one, since Proxmox shows it only once. Its error
	// is a *report.Error.
	Save func(token string) error
}

// Plan is what a run is about to do, in words.
type Plan struct {
	Changes  []string
	Warnings []string
}

// Do returns the plan that it carried out. The error is a *report.Error.
func (r *Run) Do(ctx context.Context) (Plan, error) {
	admin, err := pve.New(r.Admin)
	if err != nil {
		return Plan{}, report.Errorf(report.InvalidInput, "%v", err)
	}
	defer admin.Close()
	goal, steps, err := r.prepare(ctx, admin)
	plan := Plan{Changes: []string{}, Warnings: goal.warnings}
	for _, s := range steps {
		plan.Changes = append(plan.Changes, s.words)
	}
	if err == nil {
		err = r.Agree(plan)
	}
	if err != nil {
		return Plan{}, r.explain(err)
	}
	if err := r.converge(ctx, admin, goal, steps); err != nil {
		failure := r.explain(err)
		if (report.Report{Error: failure}).Refused() { // which would claim that nothing was changed
			failure.Code = report.ProxmoxFailed
		}
		return Plan{}, failure
	}
	return plan, nil
}

// prepare only reads.
func (r *Run) prepare(ctx context.Context, admin *pve.Client) (goal goal, steps []step, err error) {
	site, err := look(ctx, admin)
	if err != nil {
		return goal, nil, err
	}
	// Proxmox's lists silently leave out what their reader may not see.
	toSeeAll := []access.Need{need("/access", "Sys.Audit"), need("/access/groups", "User.Modify")}
	if err := mayAll(ctx, admin, toSeeAll); err != nil {
		return goal, nil, err
	}
	if goal, err = r.choose(ctx, admin, site); err != nil {
		return goal, nil, err
	}
	if steps, err = r.missing(ctx, admin, site, goal); err != nil {
		return goal, nil, err
	}
	var needs []access.Need
	for _, s := range steps {
		needs = append(needs, s.needs...)
	}
	return goal, steps, mayAll(ctx, admin, needs)
}

func mayAll(ctx context.Context, admin *pve.Client, needs []access.Need) error {
	lacking, err := access.Missing(ctx, admin, needs)
	if len(lacking) > 0 {
		return access.Refusal(admin.User(),
			lacking).Fix("log in as root@pam, or give an administrator the output of --print")
	}
	return err
}

// converge looks again after every round, which settles a write whose reply was lost, and confirms the others.
func (r *Run) converge(ctx context.Context, admin *pve.Client, goal goal, steps []step) error {
	if len(steps) == 0 {
		return r.Save(r.Token)
	}
	const rounds = 5
	round := 0
	return retry.Do(ctx, nil, func() error {
		var failure error
		for _, s := range steps {
			if failure = s.do(ctx); failure != nil {
				break
			}
		}
		if _, unsaved := errors.AsType[*report.Error](failure); unsaved {
			return retry.Stop(failure)
		}
		site, err := look(ctx, admin)
		if err == nil {
			steps, err = r.missing(ctx, admin, site, goal)
		}
		switch round++; {
		case err != nil:
			return retry.Stop(err)
		case len(steps) == 0:
			return r.Save(r.Token)
		case failure == nil:
			failure = report.Errorf(report.ProxmoxFailed, "Proxmox took this, but does not show it: %s", steps[0].words)
		}
		if round == rounds || pve.KindOf(failure) == pve.Forbidden {
			return retry.Stop(failure)
		}
		return retry.Again(failure)
	})
}

// tokenWorks reports whether the saved token is the wanted one, and the cluster still takes it.
func (r *Run) tokenWorks(ctx context.Context, user pve.Account) (bool, error) {
	if !slices.Contains(user.Tokens, r.TokenName) || !strings.HasPrefix(r.Token, r.tokenID()+"=") {
		return false, nil
	}
	cfg := r.Admin
	cfg.Token = r.Token
	client, err := pve.New(cfg)
	if err != nil {
		return false, nil // it was edited into something that is no token
	}
	defer client.Close()
	if _, err = client.Version(ctx); pve.KindOf(err) == pve.Unauthorized {
		return false, nil
	}
	return err == nil, err
}

func (r *Run) explain(err error) *report.Error {
	if pve.KindOf(err) == pve.Unauthorized {
		return report.Errorf(report.AuthFailed, "Proxmox refused the login of %s", r.Admin.Username).
			Fix("check the user's realm, the password and the second factor; in place of WebAuthn, use a recovery key")
	}
	return explain.Error(err)
}
