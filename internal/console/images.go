package console

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/report"
)

func imageTable(out io.Writer, images []report.Image, style Style) {
	outcome := "RESULT"
	if slices.ContainsFunc(images, func(i report.Image) bool { return i.Action != "" }) {
		outcome = "ACTION"
	}
	grid(out, style, images, []column[report.Image]{
		{title: "IMAGE", cell: func(i report.Image) string { return i.Name }},
		{title: "TEMPLATE", cell: func(i report.Image) string { return i.Template }},
		{title: "VMID", cell: func(i report.Image) string { return strings.TrimLeft(strconv.Itoa(i.VMID), "0") }},
		{title: "NODE", cell: func(i report.Image) string { return i.Node }},
		{title: "STORAGE", cell: func(i report.Image) string { return i.Storage }},
		{title: outcome, verdict: true,
			cell: func(i report.Image) string { return string(i.Result) + string(i.Action) }},
		{title: "STATE", cell: func(i report.Image) string { return string(i.State) }, verdict: true},
		{title: "USER", cell: func(i report.Image) string { return i.User }},
		{title: "CREATED", cell: imageCreated},
		{title: "NOTE", cell: imageNote},
	})
}

func imageCreated(i report.Image) string {
	if i.Created.IsZero() || i.Result == report.Created {
		return ""
	}
	return i.Created.Local().Format("2006-01-02")
}

func imageNote(i report.Image) string {
	parts := []string{failure(i.Error), i.Reason}
	if len(i.UsedBy) > 0 {
		parts = append(parts, fmt.Sprint("needed by ", Counted(len(i.UsedBy), "VM")))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
