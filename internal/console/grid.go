package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// column is one column of a table of Ts.
type column[T any] struct {
	title   string
	cell    func(T) string
	verdict bool // its words have colours
}

// grid prints a table, without the columns that are empty throughout.
func grid[T any](out io.Writer, style Style, rows []T, columns []column[T]) {
	columns = slices.DeleteFunc(columns, func(c column[T]) bool {
		return !slices.ContainsFunc(rows, func(row T) bool { return c.cell(row) != "" })
	})
	if len(columns) == 0 {
		return
	}
	lines := make([]strings.Builder, len(rows)+1)
	for i, c := range columns {
		last := i == len(columns)-1
		cells, width := []string{c.title}, len(c.title)
		for _, row := range rows {
			cell := text(c.cell(row))
			if !last {
				// A dash keeps the fields in place for awk.
				cell = cmp.Or(cell, "-")
			}
			cells, width = append(cells, cell), max(width, runewidth.StringWidth(cell))
		}
		for j, cell := range cells {
			ink := plain
			if j == 0 {
				ink = bold
			} else if c.verdict {
				ink = colorOf(cell)
			}
			lines[j].WriteString(style.paint(ink, cell) + gap(cell, width+2))
		}
	}
	for i := range lines {
		fmt.Fprintln(out, strings.TrimRight(lines[i].String(), " "))
	}
}
