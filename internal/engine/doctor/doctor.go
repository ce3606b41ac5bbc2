// Package doctor checks a set-up from the endpoint to the privileges, and writes the commands that mend it.
// It only reads.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"seedd/internal/engine/access"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/pve"
)

// Report is the diagnosis. Its JSON only ever gains fields.
type Report struct {
	OK     bool    `json:"ok"`
	User   string  `json:"user"`
	Checks []Check `json:"checks"`

	Missing []access.Grant `json:"missing,omitempty"`
	// Commands grant what is missing, in a root shell on any node, once the Blanks are set there.
	Commands []string `json:"commands,omitempty"`
	Blanks   []Blank  `json:"blanks,omitempty"`
	Notes    []string `json:"notes,omitempty"` // to read before running any command
	// RunAgain says that the token sees too little for Commands to be surely complete.
	RunAgain bool     `json:"run_again,omitempty"`
	Optional []Option `json:"optional,omitempty"`
}

// Check is one thing that was looked at.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
}

// Status is a check's verdict.
type Status string

// The verdicts. Only Failed makes a report not OK.
const (
	Passed  Status = "ok"
	Warning Status = "warning"
	Unknown Status = "unknown"
	Failed  Status = "failed"
)

// Blank is a shell variable that stands for a name that the token cannot see.
type Blank struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// Option is a grant that seedd gets by without.
type Option struct {
	Name     string   `json:"name"`
	Buys     string   `json:"buys"`
	Granted  bool     `json:"granted"`
	Commands []string `json:"commands,omitempty"`
}

type exam struct {
	Report
	client *pve.Client
}

// Examine checks the cluster for what creating, updating and removing the stack takes, or with nil one plain VM.
// It fails only if the configuration is malformed.
func Examine(ctx context.Context, cfg pve.Config, stack *manifest.Stack) (Report, error) {
	client, err := pve.New(cfg)
	if err != nil {
		return Report{}, err
	}
	defer client.Close()
	e := &exam{Report: Report{User: client.User()}, client: client}
	if e.checkConnection(ctx, cfg) {
		if err := e.checkCluster(ctx, stack); err != nil {
			e.fail("cluster", err)
		}
	}
	e.OK = !slices.ContainsFunc(e.Checks, func(c Check) bool { return c.Status == Failed })
	return e.Report, nil
}

func (e *exam) checkCluster(ctx context.Context, stack *manifest.Stack) (err error) {
	given := stack != nil
	if !given {
		if stack, err = e.plainStack(ctx); err != nil {
			return err
		}
	}
	cluster, err := observe.ForStack(ctx, e.client, stack)
	if err != nil {
		return err
	}
	e.checkVersion(cluster.Version)
	e.checkQuorum(ctx)
	e.checkNodes(cluster)
	e.checkStorages(cluster)
	e.checkTemplates(cluster)
	return e.checkStack(ctx, stack, cluster, given)
}

func (e *exam) add(name string, status Status, hint, format string, args ...any) {
	check := Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...), Hint: hint}
	if !slices.Contains(e.Checks, check) {
		e.Checks = append(e.Checks, check)
	}
}

func (e *exam) fail(name string, err error) {
	explained := explain.Error(err)
	e.add(name, Failed, explained.Hint, "%s", explained.Message)
}
