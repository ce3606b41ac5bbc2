// Package event is the stream that a run emits, and that the terminal, the log, the API and the metrics render.
package event

import (
	"time"

	"seedd/internal/report"
)

// Event is one moment of a run. It never holds a secret.
type Event struct {
	Time    time.Time     `json:"time"`
	Kind    Kind          `json:"kind"`
	VM      string        `json:"vm,omitempty"` // or the name of a pushed file or an image; empty for the whole run
	VMID    int           `json:"vmid,omitempty"`
	Node    string        `json:"node,omitempty"`
	Stage   Stage         `json:"stage,omitempty"`
	Detail  string        `json:"detail,omitempty"`
	Percent int           `json:"percent,omitempty"`
	Result  report.Result `json:"result,omitempty"`
}

// Kind says what happened.
type Kind string

// The kinds. Every VM that a run works on is Queued first and Done last.
const (
	Queued   Kind = "queued"   // the run will work on this VM
	Entered  Kind = "stage"    // it entered Stage, which lasts until the next Entered or Done
	Waiting  Kind = "waiting"  // it is held up by Detail; an empty Detail means that it goes on
	Retrying Kind = "retrying" // a step failed with Detail and will be tried again
	Progress Kind = "progress" // a copy reached Percent
	Done     Kind = "done"     // it ended with Result; Detail is the reason for a failure
)

// Stage is a step in a VM's life.
type Stage string

// The stages.
const (
	Clone     Stage = "clone"
	Address   Stage = "address"
	Migrate   Stage = "migrate"
	Seed      Stage = "seed"
	Disks     Stage = "disks"
	Configure Stage = "configure"
	Resize    Stage = "resize"
	Start     Stage = "start"
	Wait      Stage = "wait"
	Stop      Stage = "stop"
	Destroy   Stage = "destroy"
	CleanUp   Stage = "clean-up"

	// These are the stages of an image, which a run treats as it does a VM.
	Download Stage = "download"
	Unpack   Stage = "unpack"
	Upload   Stage = "upload"
	Import   Stage = "import"
)

// Sink receives events. It is called from many goroutines and must not block for long. A nil Sink drops them.
type Sink func(Event)

// Emit stamps the event with the time and delivers it.
func (s Sink) Emit(e Event) {
	if s != nil {
		e.Time = time.Now()
		s(e)
	}
}
