package watch

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/database"
	"seedd/internal/service/jobs"
)

// The list is written again this often, and lapses once no replica has done so for a while.
const troublesEvery, troublesLast = time.Minute, 5 * time.Minute

// Troubles returns what is wrong in the watched directory, whichever replica watches it.
func Troubles(ctx context.Context, db *database.DB) ([]wire.Trouble, error) {
	troubles := []wire.Trouble{}
	_, err := database.Select(ctx, db, func(rows *sql.Rows, text *[]byte) error {
		if err := rows.Scan(text); err != nil {
			return err
		}
		return json.Unmarshal(*text, &troubles)
	}, `SELECT troubles FROM seedd_troubles WHERE written > `+db.Now+` - $1`, troublesLast.Milliseconds())
	return troubles, err
}

// shared is what the database was last told.
type shared struct {
	text    []byte
	at      time.Time
	trouble complaint
}

func (w *Watcher) shareTroubles(ctx context.Context) {
	troubles := []wire.Trouble{}
	if w.unreadable != nil {
		cause := report.Errorf(report.InvalidInput, "cannot read the watched directory: %v", w.unreadable)
		troubles = append(troubles, wire.Trouble{Kind: wire.Broken, Source: ".", Error: cause})
	}
	for _, s := range w.slots {
		if trouble := s.worstTrouble(); trouble.Kind != "" {
			troubles = append(troubles, trouble)
		}
	}
	slices.SortFunc(troubles, func(a, b wire.Trouble) int { return cmp.Compare(a.Source, b.Source) })
	text, err := json.Marshal(troubles)
	if err == nil && (!bytes.Equal(text, w.shared.text) || time.Since(w.shared.at) > troublesEvery) {
		_, err = w.DB.Exec(ctx, `INSERT INTO seedd_troubles (id, written, troubles) VALUES (1, `+w.DB.Now+`, $1)
			ON CONFLICT (id) DO UPDATE SET written = excluded.written, troubles = $1`, string(text))
		if err == nil {
			w.shared.text, w.shared.at = text, time.Now()
		}
	}
	w.shared.trouble.log(w.Log, err)
}

func (s *slot) worstTrouble() wire.Trouble {
	t := wire.Trouble{Source: s.Status.Source, Stack: s.Status.Stack}
	switch {
	case s.current == nil:
	case s.refusal != nil:
		t.Kind, t.Source, t.Error = wire.Broken, s.refusal.Source, s.refusal.Report.Error
		t.Stack = cmp.Or(s.refusal.Stack, t.Stack)
	case s.Status.State == jobs.Failed && s.Status.Report != nil:
		t.Kind, t.Job, t.Error = wire.JobFailed, s.Status.ID, s.Status.Report.FirstError()
	case s.Status.Drift != nil:
		t.Kind, t.Error = wire.Drifted, s.Status.Drift.Error
	}
	if s.refusal == nil && s.Status.Drift != nil {
		t.VMs = s.Status.Drift.VMs
	}
	return t
}
