package jobs

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"seedd/internal/service/database"
)

// Reasons why a job is not accepted.
var (
	ErrFull      = errors.New("the queue is full")
	ErrKeyReused = errors.New("the idempotency key was already used for a different request")
)

// Request asks for a job.
type Request struct {
	Kind      Kind
	Stack     string
	Origin    string
	RequestID string
	Key       string // if set, the same request from the same origin returns the same job
	Payload   []byte // a secret: only Config.Run sees it, and it is erased when the job ends

	Weight int64    // about how many bytes it needs while it runs; 0 if too few to matter
	VMs    []string // of an up: those that its manifest names
	// Supersedes, if set, chooses among the stack's open ups those that this job makes pointless. They are cancelled.
	Supersedes func(OpenUp) bool
}

// Submit returns once the job is on disk.
func (q *Queue) Submit(ctx context.Context, request Request) (Job, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return Job{}, err
	}
	var key, fingerprint sql.NullString
	if request.Key != "" {
		key = digest(request.Origin, request.Key)
		fingerprint = digest(string(request.Kind), request.Stack, string(request.Payload))
	}
	job := Job{
		ID: id.String(), Kind: request.Kind, Stack: request.Stack, State: Queued,
		Origin: request.Origin, RequestID: request.RequestID, Created: fromMillis(time.Now().UnixMilli()),
	}
	var earlier []Job
	var superseded []OpenUp
	err = q.change(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		// So a stack's jobs become visible in the order of their numbers.
		if err := q.db.Lock(ctx, tx, job.Stack); err != nil {
			return err
		}
		switch err = q.insert(ctx, tx, job, key, fingerprint, request); {
		case errors.Is(err, ErrKeyReused):
			earlier, err = repeated(ctx, tx, key, fingerprint)
		case err == nil && request.Supersedes != nil:
			superseded, err = supersede(ctx, tx, job, request.Supersedes)
		}
		return err
	})
	switch {
	case err != nil:
		return Job{}, err
	case len(earlier) > 0:
		return earlier[0], nil
	}
	q.logFor(job).Info("job accepted", "origin", job.Origin)
	for _, up := range superseded {
		// It is cancelled on disk already, so this only saves time.
		_, _ = q.Cancel(ctx, up.ID)
	}
	return job, nil
}

// Probe stores a job and deletes it in one transaction, which fails where accepting a job would.
func (q *Queue) Probe(ctx context.Context) error {
	const size = 64 << 10 // more than a disk that has just refused a small job can have left
	job := Job{ID: uuid.NewString(), Kind: Up, State: Queued, Created: time.Now()}
	return q.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		key := digest(job.ID)
		err := q.insert(ctx, tx, job, key, key, Request{Payload: make([]byte, size)})
		if err == nil || errors.Is(err, ErrFull) {
			_, err = tx.ExecContext(ctx, `DELETE FROM seedd_jobs WHERE id = $1`, job.ID)
		}
		return err
	})
}

// repeated returns the job that has the key, if it was accepted for this very request.
func repeated(ctx context.Context, tx *sql.Tx, key, fingerprint sql.NullString) ([]Job, error) {
	found, err := database.Select(ctx, tx, scanJob,
		`SELECT `+jobColumns+` FROM seedd_jobs WHERE repeat_key = $1 AND fingerprint = $2`, key, fingerprint)
	if err == nil && len(found) == 0 {
		return nil, ErrKeyReused
	}
	return found, err
}

func (q *Queue) insert(
	ctx context.Context, tx *sql.Tx, job Job, key, fingerprint sql.NullString, request Request,
) error {
	inserted, err := database.Touch(ctx, tx, `
		INSERT INTO seedd_jobs (id, kind, stack, state, origin, request_id, created, repeat_key, fingerprint, vms,
			weight)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (repeat_key) DO NOTHING`,
		job.ID, job.Kind, job.Stack, job.State, job.Origin, job.RequestID, job.Created.UnixMilli(), key, fingerprint,
		strings.Join(request.VMs, " "), min(request.Weight, maxWeight))
	if err != nil {
		return err
	}
	if !inserted {
		return ErrKeyReused
	}
	var open int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM seedd_jobs WHERE finished = 0`).Scan(&open); err != nil {
		return err
	}
	if open > q.config.Limit {
		return ErrFull
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO seedd_payloads (job, payload) VALUES ($1, $2)`, job.ID,
		append([]byte{}, request.Payload...))
	return err
}

func digest(parts ...string) sql.NullString {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return sql.NullString{String: hex.EncodeToString(hash.Sum(nil)), Valid: true}
}
