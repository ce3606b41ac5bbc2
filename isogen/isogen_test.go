package isogen_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/dev/seedtest"
	"seedd/isogen"
)

const sector = 2048

type tree = map[string][]byte

func seedFiles() tree {
	return tree{
		"user-data":      []byte("#cloud-config\nhostname: web-1\n"),
		"meta-data":      []byte("instance-id: web-1\n"),
		"network-config": []byte("version: 2\n"),
		"vendor-data":    {},
	}
}

func nestedFiles() tree {
	return tree{
		"openstack/latest/meta_data.json":  []byte("{}"),
		"openstack/latest/user_data":       bytes.Repeat([]byte("x"), sector+1),
		"Scripts/first.tar.gz":             bytes.Repeat([]byte("y"), 200<<10),
		"a/b/c/d/e/f/g/.hidden":            []byte("deep"),
		"a-b/" + strings.Repeat("Long", 7): {},
		strings.Repeat("n", 26) + ".cfg":   []byte("thirty characters"),
	}
}

// randomFiles favours sizes next to a sector's end, and has enough names to fill directories of several sectors.
func randomFiles(seed uint64) tree {
	random := rand.New(rand.NewPCG(seed, 0))
	dirs, files := []string{""}, tree{}
	for i := range 1 + random.IntN(120) {
		dir := dirs[random.IntN(len(dirs))*random.IntN(2)]
		name := path.Join(dir, fmt.Sprint(i, "-aB_.cD-eF_gH.iJ-kL_mN-oP_q"[:random.IntN(27)], "z"))
		if random.IntN(8) == 0 && strings.Count(name, "/") < 7 {
			dirs = append(dirs, name)
			continue
		}
		size := max(0, random.IntN(3)*sector+random.IntN(3)-1)
		files[name] = bytes.Repeat([]byte(name), size)[:size]
	}
	return files
}

// brimFiles has directories that grow a letter at a time across a sector's end, for primary records (12 long names)
// and for Joliet ones (20). Its path tables take more than a sector too.
func brimFiles() tree {
	files := tree{}
	for _, count := range []int{12, 20} {
		for length := 1; length <= 24; length++ {
			dir := fmt.Sprintf("%d-and-%023d/", count, length)
			files[dir+"y"], files[dir+strings.Repeat("z", length)] = nil, []byte(dir)
			for i := range count {
				files[fmt.Sprintf("%s%030d", dir, i)] = nil
			}
		}
	}
	return files
}

func build(tb testing.TB, files tree) []byte {
	tb.Helper()
	image, err := isogen.Build(isogen.NoCloudLabel, files)
	if err != nil {
		tb.Fatal(err)
	}
	return image
}

func wantFiles(t *testing.T, want, got tree) {
	t.Helper()
	for name, content := range want {
		if read, ok := got[name]; !ok || !bytes.Equal(read, content) {
			t.Fatalf("%s: found %t, with %d bytes; want the %d that went in", name, ok, len(read), len(content))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("read %d files, want %d", len(got), len(want))
	}
}

// readTables finds directories through one descriptor's path table, as Windows does, and ignores Rock Ridge.
// It also counts the records that end on a sector's last byte.
func readTables(image []byte, descriptorSector int) (files tree, exactFits int) {
	number := func(b []byte) int { return int(binary.LittleEndian.Uint32(b)) }
	plain := strings.NewReplacer("\x00", "", ".;1", "", ";1", "")
	descriptor := image[descriptorSector*sector:]
	table := image[number(descriptor[140:])*sector:][:number(descriptor[132:])]
	files, dirs := tree{}, []string{""}
	for len(table) > 0 {
		length, parent := int(table[0]), int(binary.LittleEndian.Uint16(table[6:]))
		dir := path.Join(dirs[min(parent, len(dirs)-1)], plain.Replace(string(table[8:8+length])))
		dirs = append(dirs, dir)
		records := image[number(table[2:])*sector:]
		for at := 0; at < number(records[10:]); at += max(1, int(records[at])) {
			r := records[at : at/sector*sector+sector]
			if int(r[0]) == len(r) {
				exactFits++
			}
			if r[0] != 0 && r[25]&2 == 0 {
				name := plain.Replace(string(r[:r[0]:len(r)][33 : 33+r[32]]))
				files[path.Join(dir, name)] = image[number(r[2:])*sector:][:number(r[10:])]
			}
		}
		table = table[8+length+length%2:]
	}
	return files, exactFits
}

func wantRoundTrip(t *testing.T, files tree) (primaryFits, jolietFits int) {
	t.Helper()
	image, upperCase := build(t, files), tree{}
	for name, content := range files {
		upperCase[strings.ToUpper(name)] = content
	}
	got, primaryFits := readTables(image, 16)
	wantFiles(t, upperCase, got)
	got, jolietFits = readTables(image, 17)
	wantFiles(t, files, got)
	return primaryFits, jolietFits
}

func TestTheLibrarysReaderReadsItBack(t *testing.T) {
	for _, files := range []tree{seedFiles(), nestedFiles()} {
		got, err := seedtest.Read(build(t, files))
		if err != nil {
			t.Fatal(err)
		}
		wantFiles(t, files, got)
	}
}

// Stored seeds are named by these bytes.
func TestTheBytesAreTheSameAtAnyTime(t *testing.T) {
	check := func(t *testing.T) {
		for want, files := range map[string]tree{
			"9a1c8a5978670e17ce60ccfd67dfaa51183a9edc8fd9fe4bd156ee626aba0fe5": seedFiles(),
			"8bcd163b4809094696deae030ae6b56fb39570db3f59ec6c6200ae4d90dda45b": nestedFiles(),
		} {
			if got := fmt.Sprintf("%x", sha256.Sum256(build(t, files))); got != want {
				t.Errorf("%d files: got %s, want %s", len(files), got, want)
			}
		}
	}
	check(t)

	zone := time.Local
	t.Cleanup(func() { time.Local = zone })
	time.Local = time.FixedZone("far east", 14*60*60)
	synctest.Test(t, check) // on another clock
}

func TestRandomTreesReadBack(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { wantRoundTrip(t, randomFiles(seed)) })
	}
}

func TestDirectoriesAroundASectorsEndReadBack(t *testing.T) {
	if primaryFits, jolietFits := wantRoundTrip(t, brimFiles()); primaryFits == 0 || jolietFits == 0 {
		t.Errorf("%d primary and %d Joliet sectors are exactly full; the test needs both", primaryFits, jolietFits)
	}
}

func TestATinyImageIsBigEnoughForTalos(t *testing.T) {
	image := build(t, nil)
	if claimed := int(binary.LittleEndian.Uint32(image[16*sector+80:])) * sector; len(image) < 128<<10 ||
		claimed != len(image) {
		t.Errorf("the image has %d bytes and claims %d; want both equal, and 128 KiB or more", len(image), claimed)
	}
}

func TestBothLabelsArePaddedWithSpaces(t *testing.T) {
	image := build(t, seedFiles())
	for at, want := range map[int]string{
		16: "cidata" + strings.Repeat(" ", 26),
		17: "\x00c\x00i\x00d\x00a\x00t\x00a" + strings.Repeat("\x00 ", 10),
	} {
		if got := string(image[at*sector+40:][:32]); got != want {
			t.Errorf("sector %d: got %q, want %q", at, got, want)
		}
	}
}

func TestWhatCannotBeStoredIsRefused(t *testing.T) {
	for _, c := range []struct {
		label string
		paths []string
		want  string
	}{
		{"", nil, "1 to 16"},
		{strings.Repeat("a", 17), nil, "1 to 16"},
		{"ci data", nil, "holds ' '"},
		{"cidata", []string{""}, "1 to 30"},
		{"cidata", []string{strings.Repeat("a", 31)}, "1 to 30"},
		{"cidata", []string{"/rooted"}, "1 to 30"},
		{"cidata", []string{"a//b"}, "1 to 30"},
		{"cidata", []string{"dir/"}, "1 to 30"},
		{"cidata", []string{"../x"}, "end in a dot"},
		{"cidata", []string{"name."}, "end in a dot"},
		{"cidata", []string{"café"}, "holds 'é'"},
		{"cidata", []string{"a;1"}, "holds ';'"},
		{"cidata", []string{`a\b`}, `holds '\\'`},
		{"cidata", []string{"a/b/c/d/e/f/g/h/i"}, "8 levels"},
		{"cidata", []string{"readme", "README"}, "only by case"},
		{"cidata", []string{"dir/a", "Dir/b"}, "only by case"},
		{"cidata", []string{"a", "a/b"}, "both a file and a directory"},
	} {
		files := tree{}
		for _, name := range c.paths {
			files[name] = nil
		}
		if _, err := isogen.Build(c.label, files); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("label %q, paths %q: got %v, want an error with %q", c.label, c.paths, err, c.want)
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	files := seedFiles()
	for b.Loop() {
		build(b, files)
	}
}
