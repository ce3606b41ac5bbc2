package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"seedd/internal/report"
	"seedd/internal/service/database"
)

// Cancel ends a job that has not begun. One that has starts nothing new, and ends once its running tasks have.
// A job that has ended stays as it is.
func (q *Queue) Cancel(ctx context.Context, id string) (Job, error) {
	job, err := q.Get(ctx, id)
	if err != nil || job.Ended() {
		return job, err
	}
	err = q.end(ctx, job, Cancelled, notBegun(job), `attempts = $6`, 0)
	if errors.Is(err, errTicketVoid) {
		err = q.askToStop(ctx, id)
	}
	if err != nil {
		return Job{}, err
	}
	return q.Get(ctx, id)
}

// askToStop reaches a worker of this process at once, and any other when it next renews its lease.
func (q *Queue) askToStop(ctx context.Context, id string) error {
	_, err := q.db.Exec(ctx, `UPDATE seedd_jobs SET cancelling = TRUE WHERE id = $1 AND finished = 0`, id)
	if err != nil {
		return err
	}
	for _, a := range q.attempts() {
		if a.ID == id {
			a.cancel()
		}
	}
	return nil
}

func notBegun(job Job) report.Report {
	return job.Failure(report.Errorf(report.Interrupted, "%s",
		cmp.Or(job.Reason, "the job was cancelled before it began")))
}

// OpenUp is an up that is queued or running.
type OpenUp struct {
	ID  string
	VMs []string // empty if the first release accepted it
}

func supersede(ctx context.Context, tx *sql.Tx, by Job, chosen func(OpenUp) bool) ([]OpenUp, error) {
	ups, err := database.Select(ctx, tx, func(rows *sql.Rows, up *OpenUp) error {
		var names string
		err := rows.Scan(&up.ID, &names)
		up.VMs = strings.Fields(names)
		return err
	}, `SELECT id, vms FROM seedd_jobs WHERE stack = $1 AND finished = 0 AND kind = $2 AND NOT cancelling
		ORDER BY seq DESC`, by.Stack, Up)
	if err != nil {
		return nil, err
	}
	ups = slices.DeleteFunc(ups, func(up OpenUp) bool { return !chosen(up) })
	for _, up := range ups {
		_, err := tx.ExecContext(ctx,
			`UPDATE seedd_jobs SET cancelling = TRUE, reason = $1 WHERE id = $2 AND finished = 0`,
			fmt.Sprintf("superseded by the %s job %s", by.Kind, by.ID), up.ID)
		if err != nil {
			return nil, err
		}
	}
	return ups, nil
}
