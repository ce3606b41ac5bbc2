package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// rival is a program that packs one VM's ready files, where seedd also renders and checks them.
type rival struct {
	program string
	args    func(files, iso string) []string
}

func (b bench) build() ([]result, error) {
	many, err := b.race(100, 9, 10, rival{"genisoimage", func(files, iso string) []string {
		return []string{"-quiet", "-output", iso, "-volid", "cidata", "-joliet", "-rock", files}
	}})
	if err != nil {
		return nil, err
	}
	one, err := b.race(1, 51, 1, rival{"cloud-localds", func(files, iso string) []string {
		return []string{
			"-N", filepath.Join(files, "network-config"), iso, filepath.Join(files, "user-data"),
			filepath.Join(files, "meta-data"),
		}
	}})
	if err != nil {
		return []result{many}, err
	}
	return []result{many, one}, nil
}

func (b bench) race(seeds, rounds int, lead float64, other rival) (result, error) {
	r := result{
		work:   fmt.Sprintf("build of %d, against %s", seeds, other.program),
		target: fmt.Sprintf("at least %g x as fast", lead),
	}
	program, missing := exec.LookPath(other.program)
	if missing != nil {
		r.figure, r.verdict = other.program+" is not installed", skipped
		return r, nil
	}
	w, err := b.newWork(seeds, "linked")
	if err != nil {
		return r, err
	}
	times, err := medians(rounds,
		b.timeBuild(w, func(out string) error {
			_, err := process{}.run(b.seedd, "build", w.manifest, "-o", out)
			return err
		}),
		b.timeBuild(w, func(out string) error {
			for _, s := range w.seeds {
				args := other.args(filepath.Join(w.files, s.VM), filepath.Join(out, filepath.Base(s.Path)))
				if _, err := (process{}).run(program, args...); err != nil {
					return err
				}
			}
			return nil
		}),
	)
	if err != nil {
		return r, err
	}
	r.figure = fmt.Sprintf("%.1f x: %s against %s", ratio(times[1], times[0]), show(times[0]), show(times[1]))
	r.verdict = judge(ratio(times[1], times[0]) >= lead)
	return r, nil
}

// timeBuild times a build into an empty folder, and then checks each image.
func (b bench) timeBuild(w work, build func(out string) error) func(int) (time.Duration, error) {
	return func(int) (time.Duration, error) {
		out, err := os.MkdirTemp(b.dir, "out-")
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(out)
		began := time.Now()
		if err := build(out); err != nil {
			return 0, err
		}
		took := time.Since(began)
		if wrong := slices.IndexFunc(w.seeds, func(s seed) bool {
			iso, _ := os.ReadFile(filepath.Join(out, filepath.Base(s.Path)))
			return !bytes.Contains(iso, s.ownLine())
		}); wrong >= 0 {
			return 0, fmt.Errorf("the image of %s is missing, or lacks its user-data", w.seeds[wrong].VM)
		}
		return took, nil
	}
}
