package console

import (
	"io"
	"time"

	"seedd/internal/report/wire"
)

// Jobs prints a table of a service's jobs.
func Jobs(out io.Writer, jobs []wire.Job, style Style) {
	grid(out, style, jobs, []column[wire.Job]{
		{title: "ID", cell: func(j wire.Job) string { return j.ID }},
		{title: "KIND", cell: func(j wire.Job) string { return string(j.Kind) }},
		{title: "STACK", cell: func(j wire.Job) string { return j.Stack }},
		{title: "STATE", cell: jobState, verdict: true},
		{title: "ORIGIN", cell: func(j wire.Job) string { return j.Origin }},
		{title: "CREATED", cell: func(j wire.Job) string { return j.Created.Local().Format("2006-01-02 15:04 MST") }},
		{title: "TOOK", cell: jobTime},
		{title: "NOTE", cell: jobNote},
	})
}

func jobState(j wire.Job) string {
	if j.Cancelling {
		return "cancelling"
	}
	return string(j.State)
}

func jobTime(j wire.Job) string {
	if j.Started.IsZero() || j.Finished.IsZero() {
		return ""
	}
	return j.Finished.Sub(j.Started).Round(100 * time.Millisecond).String()
}

func jobNote(j wire.Job) string {
	if j.State == wire.Failed && j.Report != nil {
		return failure(j.Report.FirstError())
	}
	return j.Reason
}
