// Package doctor checks a set-up from the endpoint to the privileges, and writes the commands that mend it.
// It only reads.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report/diagnosis"
	"seedd/pve"
)

type (
	// Report is what Examine found.
	Report = diagnosis.Report
	// Check is one of its lines.
	Check = diagnosis.Check
	// Status is a check's verdict.
	Status = diagnosis.Status
	// Blank stands for a name that the token cannot see.
	Blank = diagnosis.Blank
	// Option is a grant that seedd gets by without.
	Option = diagnosis.Option
)

// The verdicts.
const (
	Passed  = diagnosis.Passed
	Warning = diagnosis.Warning
	Unknown = diagnosis.Unknown
	Failed  = diagnosis.Failed
)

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
