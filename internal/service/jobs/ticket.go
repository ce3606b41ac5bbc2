package jobs

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/riverqueue/river"

	"seedd/internal/service/database"
)

// ticket is all that River stores of a job.
type ticket struct {
	Job string `json:"job"`
}

func (ticket) Kind() string { return "seedd_ticket" }

// change is a write after which a stack's oldest open job may lack a ticket.
func (q *Queue) change(ctx context.Context, change database.Change) error {
	defer q.wakeDispatcher()
	return q.db.Write(ctx, change)
}

func (q *Queue) wakeDispatcher() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// dispatch issues tickets until ctx ends. It takes all that are due at once, and no client waits for it,
// because River's insert costs more than the rest of accepting a job.
func (q *Queue) dispatch(ctx context.Context) {
	for {
		round, cancel := context.WithTimeout(context.WithoutCancel(ctx), q.config.lease/3)
		err := q.db.Write(round, q.issueTickets)
		cancel()
		if err != nil {
			q.config.Log.Error("cannot hand jobs to the workers", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-q.wake:
		}
	}
}

func (q *Queue) issueTickets(ctx context.Context, tx *sql.Tx) error {
	if err := q.db.Lock(ctx, tx, "seedd tickets"); err != nil {
		return err
	}
	due, err := database.Select(ctx, tx, scanTicket, `
		SELECT id FROM seedd_jobs job WHERE finished = 0 AND ticket IS NULL
		AND NOT EXISTS (SELECT 1 FROM seedd_jobs WHERE stack = job.stack AND finished = 0 AND seq < job.seq) ORDER BY seq`)
	if err != nil || len(due) == 0 {
		return err
	}
	inserted, err := q.river.InsertManyTx(ctx, tx, due)
	if err != nil {
		return err
	}
	// A job that was cancelled meanwhile leaves its ticket void.
	hand, err := tx.PrepareContext(ctx, `UPDATE seedd_jobs SET ticket = $1, lease = `+q.db.Now+` + $2 WHERE id = $3 AND finished = 0`)
	if err != nil {
		return err
	}
	defer hand.Close()
	for _, row := range inserted {
		var issued ticket
		if err := json.Unmarshal(row.Job.EncodedArgs, &issued); err != nil {
			return err
		}
		if _, err := hand.ExecContext(ctx, row.Job.ID, q.config.lease.Milliseconds(), issued.Job); err != nil {
			return err
		}
	}
	return nil
}

func scanTicket(rows *sql.Rows, params *river.InsertManyParams) error {
	var due ticket
	err := rows.Scan(&due.Job)
	params.Args = due
	return err
}
