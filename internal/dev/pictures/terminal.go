package main

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/creack/pty"
)

// The measures of a window, in pixels.
const (
	width      = 700
	lineHeight = 18
	margin     = 12
)

// drawTerminal shows one run twice: its live progress at some moment, and its result.
func drawTerminal(ctx context.Context, seedd program) ([]byte, error) {
	const arguments = "up --sim docs/examples/web.yaml"
	cmd := seedd.command(ctx, strings.Fields(arguments)...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 86})
	if err != nil {
		return nil, err
	}
	defer terminal.Close()
	output, _ := io.ReadAll(terminal) // A terminal ends with an error in place of EOF.
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	// Each frame begins by moving up over the one before, and erasing it.
	frames := regexp.MustCompile("\x1b\\[\\d+A\x1b\\[J").Split(strings.ReplaceAll(string(output), "\r", ""), -1)
	aboveTheBar, _, _ := strings.Cut(frames[0], "[-")
	prompt := "$ seedd " + arguments + "\n" + aboveTheBar
	during, after := prompt+frames[len(frames)/2], prompt+frames[len(frames)-1]

	var windows bytes.Buffer
	bottom := drawWindow(&windows, 0, "While it runs", during)
	bottom = drawWindow(&windows, bottom+margin, "When it has ended", after)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %d">
<style>
text { font: 13px Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #d8dee6; white-space: pre }
.c1 { font-weight: bold; fill: #fff } .c2 { fill: #8b95a1 }
.c31 { fill: #ff7b72 } .c32 { fill: #56d364 } .c33 { fill: #e3b341 }
</style>
%s</svg>
`, width, bottom, &windows), nil
}

func drawWindow(svg *bytes.Buffer, top int, title, screen string) (bottom int) {
	lines := strings.Split("\x1b[2m"+title+"\x1b[0m\n"+strings.TrimSpace(screen), "\n")
	height := len(lines)*lineHeight + 2*margin
	fmt.Fprintf(svg, `<rect y="%d" width="%d" height="%d" rx="8" fill="#1b2028"/>`+"\n", top, width, height)
	coloured := regexp.MustCompile("\x1b\\[(\\d+)m(.*?)\x1b\\[0m")
	for i, line := range lines {
		fmt.Fprintf(svg, `<text x="%d" y="%d" xml:space="preserve">%s</text>`+"\n", margin, top+2*margin+i*lineHeight,
			coloured.ReplaceAllString(html.EscapeString(line), `<tspan class="c$1">$2</tspan>`))
	}
	return top + height
}
