package limits

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/service/database"
	"seedd/internal/service/tokens"
)

const (
	// keepReservations is far longer than any look at the cluster takes.
	keepReservations = 24 * time.Hour

	selectReservations = `SELECT stack, sums FROM seedd_reservations WHERE `
	ofOpenJob          = `job IN (SELECT id FROM seedd_jobs WHERE finished = 0)`
)

// Reserver is CheckPlan for jobs, which may race on any replica.
type Reserver struct {
	Engine *engine.Engine
	DB     *database.DB
}

type reservation struct {
	stack string
	sums  sums
}

// Reserve refuses the job's plan, or else has it count against the token from now on.
//
// No lock is held during the look at the cluster. What that look may miss is the work of the jobs that were open when
// it began, and of those that have reserved since.
func (r Reserver) Reserve(ctx context.Context, grant tokens.Grant, job string, plan report.Report) error {
	if err := checkInherited(grant, plan); err != nil || !counts(grant, plan) {
		return err
	}
	newest, err := database.Select(ctx, r.DB, database.Column[int64],
		`SELECT coalesce(max(seq), 0) FROM seedd_reservations`)
	if err != nil {
		return err
	}
	open, err := database.Select(ctx, r.DB, scanReservation, selectReservations+ofOpenJob)
	if err != nil {
		return err
	}
	l, err := readLedger(ctx, r.Engine, grant, plan)
	if err != nil {
		return err
	}
	after := sums{}
	after.add(l.of(plan.Stack))
	after.add(l.asked)

	return r.DB.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := r.DB.Lock(ctx, tx, "seedd limits"); err != nil {
			return err
		}
		since, err := database.Select(ctx, tx, scanReservation, selectReservations+`seq > $1`, newest[0])
		if err != nil {
			return err
		}
		for _, other := range slices.Concat(open, since) {
			if other.stack != plan.Stack && grant.Allows(other.stack) {
				l.of(other.stack).raiseTo(other.sums)
			}
		}
		if err := l.check(); err != nil {
			return err
		}
		return store(ctx, tx, job, reservation{plan.Stack, after})
	})
}

func (s sums) raiseTo(other sums) {
	for key, amount := range other {
		s[key] = max(s[key], amount)
	}
}

func store(ctx context.Context, tx *sql.Tx, job string, r reservation) error {
	text, err := json.Marshal(r.sums)
	if err != nil {
		return err
	}
	now := time.Now()
	_, err = tx.ExecContext(ctx, `DELETE FROM seedd_reservations WHERE made < $1 AND NOT `+ofOpenJob,
		now.Add(-keepReservations).UnixMilli())
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO seedd_reservations (job, stack, made, sums) VALUES ($1, $2, $3, $4)`,
		job, r.stack, now.UnixMilli(), string(text))
	return err
}

func scanReservation(rows *sql.Rows, r *reservation) error {
	var text []byte
	if err := rows.Scan(&r.stack, &text); err != nil {
		return err
	}
	return json.Unmarshal(text, &r.sums)
}
