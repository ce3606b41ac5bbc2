package watch

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"net/url"
	"time"

	"github.com/google/uuid"

	"seedd/internal/report"
	"seedd/internal/service/database"
	"seedd/internal/service/jobs"
)

const statusSuffix = ".status.json"

// Status is the content of NAME.status.json, and a stored format. A file that was refused has no job, and so no id.
type Status struct {
	jobs.Job
	Source string `json:"source"`
	Digest string `json:"digest"` // of the manifest and the files that it names
	// Drift is what the last plan of --reconcile found and cannot mend.
	Drift *report.Report `json:"drift,omitempty"`
	// Absent names the VMs with a ttl that this plan found gone. They are not made again.
	Absent []string `json:"absent,omitempty"`
}

// record is what the database remembers of a name.
type record struct {
	Status Status `json:"status"` // of the last job
	// ShownIn is the marker of the directory that was given the job's final status.
	ShownIn string `json:"shown_in,omitempty"`
}

// slot is all that is known about a name.
type slot struct {
	name string
	record
	current *dropIn // nil once the name has left the directory
	refusal *Status // shown in place of the job

	stale        bool    // the status file has to be written
	following    bool    // a goroutine reports on the job
	checked      *dropIn // the last one found to have no writer
	missingSince time.Time
	lookAgain    time.Time
	trouble      complaint
}

func (s *slot) file() string { return s.name + statusSuffix }

func (s *slot) learn(job jobs.Job) {
	if job.ID == s.Status.ID && !s.Status.Ended() {
		s.Status.Job, s.stale = job, true
	}
}

func loadSlots(ctx context.Context, db *database.DB) (map[string]*slot, error) {
	slots := map[string]*slot{}
	all, err := database.Select(ctx, db, func(rows *sql.Rows, s *slot) error {
		var name string
		var text []byte
		if err := rows.Scan(&name, &text); err != nil {
			return err
		}
		var err error
		if s.name, err = url.PathUnescape(name); err != nil {
			return err
		}
		err = json.Unmarshal(text, &s.record)
		s.Status.Drift, s.Status.Absent = nil, nil // only a new plan can tell
		return err
	}, `SELECT name, record FROM seedd_dropins`)
	for i := range all {
		slots[all[i].name] = &all[i]
	}
	return slots, err
}

// save escapes the name, since a file's name need not be text.
func (w *Watcher) save(ctx context.Context, s *slot) error {
	text, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	_, err = w.DB.Exec(ctx,
		`INSERT INTO seedd_dropins (name, record) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = $2`,
		url.PathEscape(s.name), string(text))
	return err
}

// forgetIfOld drops the record of a name that has left the directory, once the queue has forgotten its job too.
func (w *Watcher) forgetIfOld(ctx context.Context, s *slot) error {
	if !s.Status.Ended() || !w.Queue.Forgot(s.Status.Job) {
		return nil
	}
	_, err := w.DB.Exec(ctx, `DELETE FROM seedd_dropins WHERE name = $1`, url.PathEscape(s.name))
	if err == nil {
		s.record, s.stale = record{}, false
	}
	return err
}

// adopt believes a status file that the database knows nothing of, so that a new database applies nothing twice.
func (w *Watcher) adopt(s *slot, digest string) {
	var found Status
	text, err := w.dir.read(s.file())
	if err == nil && json.Unmarshal(text, &found) == nil && uuid.Validate(found.ID) == nil && found.Ended() &&
		found.Digest == digest {
		s.Status = Status{Job: found.Job, Source: found.Source, Digest: digest}
	}
}

func (w *Watcher) publish(ctx context.Context, s *slot) error {
	status := cmp.Or(s.refusal, &s.Status)
	text, err := json.MarshalIndent(status, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if present, _ := w.dir.read(s.file()); !bytes.Equal(present, text) {
		if err := w.dir.write(s.file(), text); err != nil {
			return err
		}
	}
	if s.refusal == nil && s.Status.Ended() && s.ShownIn != w.dir.marker {
		s.ShownIn = w.dir.marker
		if err := w.save(ctx, s); err != nil {
			s.ShownIn = ""
			return err
		}
	}
	s.stale = false
	return nil
}
