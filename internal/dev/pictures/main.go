// Command pictures draws the README's pictures from runs of seedd on its simulator. It runs at the top of the
// repository, with the program and the folder to write to as its arguments.
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pictures SEEDD FOLDER")
	}
	if err := drawAll(program(os.Args[1]), os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func drawAll(seedd program, folder string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for name, draw := range map[string]func(context.Context, program) ([]byte, error){
		"terminal.svg": drawTerminal, "status-page.png": drawStatusPage,
	} {
		picture, err := draw(ctx, seedd)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, name), picture, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// program is the path of seedd.
type program string

// token guards a service that lives for seconds, on loopback, in front of a simulated cluster.
const token = "seedd_only-for-drawing-the-pictures"

// command passes on none of the caller's variables, which may name a real cluster.
func (p program) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(p), args...)
	cmd.Env = []string{"TERM=xterm", "SEEDD_ADMIN_TOKEN=" + token, "SEEDD_API_TOKEN=" + token}
	return cmd
}
