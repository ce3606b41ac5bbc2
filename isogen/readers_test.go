package isogen_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seedd/internal/dev/testenv"
)

func save(tb testing.TB, files tree) string {
	tb.Helper()
	iso := filepath.Join(tb.TempDir(), "seed.iso")
	if err := os.WriteFile(iso, build(tb, files), 0o600); err != nil {
		tb.Fatal(err)
	}
	return iso
}

func run(tb testing.TB, program string, args ...string) []byte {
	tb.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), testenv.Program(tb, program), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// readFolder also makes the extracted directories writable, so that they can be removed.
func readFolder(t *testing.T, dir string) tree {
	t.Helper()
	files, folder := tree{}, os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Chmod(filepath.Join(dir, name), 0o700)
		}
		files[name], err = fs.ReadFile(folder, name)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestOutsideReadersExtractEveryFile(t *testing.T) {
	for reader, command := range map[string]string{
		"bsdtar":                    "bsdtar -xf ISO -C DIR",
		"bsdtar without Rock Ridge": "bsdtar -xf ISO -C DIR --options !rockridge",
		"xorriso":                   "xorriso -return_with WARNING 32 -osirrox on -indev ISO -extract / DIR",
		"7z":                        "7z x -oDIR ISO",
	} {
		t.Run(reader, func(t *testing.T) {
			for _, files := range []tree{seedFiles(), nestedFiles(), brimFiles(), randomFiles(1)} {
				dir, args := t.TempDir(), strings.Fields(command)
				places := strings.NewReplacer("ISO", save(t, files), "DIR", dir)
				for i := range args {
					args[i] = places.Replace(args[i])
				}
				run(t, args[0], args[1:]...)
				wantFiles(t, files, readFolder(t, dir))
			}
		})
	}
}

func TestIsoinfoFindsTheSeedFilesUnderEveryKindOfName(t *testing.T) {
	iso, joliet, rockRidge, plain := save(t, seedFiles()), tree{}, tree{}, tree{}
	for _, name := range strings.Fields(string(run(t, "isoinfo", "-J", "-f", "-i", iso))) {
		joliet[name[1:]] = run(t, "isoinfo", "-J", "-x", name, "-i", iso)
		rockRidge[name[1:]] = run(t, "isoinfo", "-R", "-x", name, "-i", iso)
		plain[name[1:]] = run(t, "isoinfo", "-x", strings.ToUpper(name)+".;1", "-i", iso)
	}
	for _, got := range []tree{joliet, rockRidge, plain} {
		wantFiles(t, seedFiles(), got)
	}
}

func TestBlkidSeesTheLabel(t *testing.T) {
	out := string(run(t, "blkid", "-p", "-o", "export", save(t, seedFiles())))
	for _, want := range []string{"\nLABEL=cidata\n", "\nTYPE=iso9660\n", "Joliet"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

// BenchmarkGenisoimage is the yardstick for BenchmarkBuild: the same seed, made the usual way.
func BenchmarkGenisoimage(b *testing.B) {
	dir := b.TempDir()
	for name, content := range seedFiles() {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		run(b, "genisoimage", "-quiet", "-V", "cidata", "-J", "-R", dir)
	}
}
