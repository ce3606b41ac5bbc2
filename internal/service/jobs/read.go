package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"seedd/internal/service/database"
)

// ErrNotFound means that there is no such job, or that it ended long ago.
var ErrNotFound = errors.New("no such job")

// Get returns a job.
func (q *Queue) Get(ctx context.Context, id string) (Job, error) {
	if uuid.Validate(id) != nil {
		return Job{}, ErrNotFound
	}
	found, err := database.Select(ctx, q.db, scanJob, `SELECT `+jobColumns+` FROM seedd_jobs WHERE id = $1`, id)
	if err != nil {
		return Job{}, err
	}
	if len(found) == 0 {
		return Job{}, ErrNotFound
	}
	return found[0], nil
}

// Filter chooses a page of jobs.
type Filter struct {
	Stacks []string // patterns of stack names, where * stands for any text; none matches nothing
	State  State    // empty for any
	After  int64    // what List returned as next, or 0 for the first page
	Limit  int
}

// List returns jobs, newest first. next is 0 on the last page.
func (q *Queue) List(ctx context.Context, filter Filter) (page []Job, next int64, err error) {
	var args []any
	bind := func(value any) string {
		args = append(args, value)
		return fmt.Sprintf("$%d", len(args))
	}
	where := "(FALSE"
	for _, pattern := range filter.Stacks {
		where += " OR stack LIKE " + bind(strings.ReplaceAll(pattern, "*", "%"))
	}
	where += ")"
	if filter.State != "" {
		where += " AND state = " + bind(filter.State)
	}
	if filter.After != 0 {
		where += " AND seq < " + bind(filter.After)
	}
	query := `SELECT ` + jobColumns + `, seq FROM seedd_jobs WHERE ` + where + ` ORDER BY seq DESC LIMIT ` +
		bind(filter.Limit+1)
	var places []int64
	page, err = database.Select(ctx, q.db, func(rows *sql.Rows, job *Job) error {
		places = append(places, 0)
		return scanJobAnd(rows, job, &places[len(places)-1])
	}, query, args...)
	if err != nil || len(page) <= filter.Limit {
		return page, 0, err
	}
	return page[:filter.Limit], places[filter.Limit-1], nil
}

// Count returns how many jobs are queued and how many are running, on all replicas.
func (q *Queue) Count(ctx context.Context) (queued, running int, err error) {
	_, err = database.Select(ctx, q.db, func(rows *sql.Rows, _ *struct{}) error { return rows.Scan(&queued, &running) },
		`SELECT count(*) FILTER (WHERE state = $1), count(*) FILTER (WHERE state = $2)
		FROM seedd_jobs WHERE finished = 0`,
		Queued, Running)
	return queued, running, err
}

// Forgot reports whether a job ended so long ago that neither it nor its idempotency key is known any more.
func (q *Queue) Forgot(job Job) bool {
	const margin = time.Hour
	return job.Ended() && time.Since(job.Finished) > q.config.Keep+margin
}
