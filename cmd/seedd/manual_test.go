package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"seedd/internal/engine/doctor"
	"seedd/internal/engine/guest"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

const repository = "../.."

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// manual returns the README and the pages, by their path in the repository.
func manual(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob(repository + "/*.md")
	docs, _ := filepath.Glob(repository + "/docs/*.md")
	if len(docs) == 0 {
		t.Fatal("there are no pages")
	}
	pages := map[string]string{}
	for _, path := range append(top, docs...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimPrefix(filepath.ToSlash(path), repository+"/")] = string(text)
	}
	return pages
}

// commandLines returns the arguments of each seedd that is called in shell code or in a CI job.
func commandLines(code string) (lines [][]string) {
	call := regexp.MustCompile(`(?m)(?:^ *(?:\$ |- )?(?:run: )?(?:\w+=\S+ )*|[(|;] ?|go run \./cmd/)` +
		`seedd ([^\n#|;&<>)]*)`)
	word := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	for _, match := range call.FindAllStringSubmatch(strings.ReplaceAll(code, "\\\n", ""), -1) {
		lines = append(lines, word.FindAllString(match[1], -1))
	}
	return lines
}

func parse(args []string) error {
	cmd, rest, err := newRoot().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestTheManualsCommandsParse(t *testing.T) {
	found := 0
	for name, page := range manual(t) {
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			if !slices.Contains([]string{"sh", "bash", "console", "yaml"}, block[1]) {
				continue
			}
			for _, args := range commandLines(block[2]) {
				if found++; parse(args) != nil {
					t.Errorf("%s: seedd %s: %v", name, strings.Join(args, " "), parse(args))
				}
			}
		}
	}
	if found < 30 {
		t.Errorf("only %d commands were found", found)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	root := newRoot()
	for _, cmd := range append(root.Commands(), root) {
		lines := commandLines(cmd.Example)
		if len(lines) == 0 {
			t.Errorf("%s has no example", cmd.Name())
		}
		for _, args := range lines {
			if err := parse(args); err != nil {
				t.Errorf("%s: seedd %s: %v", cmd.Name(), strings.Join(args, " "), err)
			}
		}
	}
}

// Manifests that begin with their file's name, or that a shell example writes, are run with their how-to instead.
func TestTheManualsManifestsLoad(t *testing.T) {
	found := 0
	for name, page := range manual(t) {
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			if block[1] != "yaml" || !strings.HasPrefix(block[2], "stack:") {
				continue
			}
			found++
			if _, err := manifest.Load(t.Context(), []byte(block[2]),
				manifest.Options{Strict: true, Vars: map[string]string{"token": "example"}}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if found == 0 {
		t.Error("no manifest was found")
	}
}

func TestTheManualHasEveryJSONFieldAndConnectionVariable(t *testing.T) {
	var names []string
	for _, shape := range []any{
		report.Report{}, report.VM{}, report.Seed{}, report.File{}, report.Error{}, doctor.Report{}, checked{},
		renderedFile{}, builtSeed{}, setUp{}, sshCall{}, guest.Logs{},
	} {
		for field := range reflect.TypeOf(shape).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				names = append(names, name)
			}
		}
	}
	for _, env := range []map[string]string{
		{"PROXMOX_VE_ENDPOINT": "set", "PROXMOX_VE_API_TOKEN": "set"},
		{"PM_API_URL": "set", "PM_API_TOKEN_ID": "set", "PM_API_TOKEN_SECRET": "set"},
	} {
		if _, err := pve.ConfigFromEnv(func(name string) string {
			names = append(names, name)
			return env[name]
		}); err != nil {
			t.Fatal(err)
		}
	}
	page := manual(t)["docs/cli.md"]
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/cli.md lacks %s", name)
		}
	}
}

// anchors returns the ids that GitHub gives a page's headings.
func anchors(page string) (ids []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(fenced.ReplaceAllString(page, ""),
		-1) {
		ids = append(ids, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return ids
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := manual(t)
	relative := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for name, page := range pages {
		for _, link := range relative.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			target, anchor := name, link[2]
			if link[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(name), link[1]))
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s#%s, which is no heading", name, target, anchor)
			}
		}
	}
}
