package isogen

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	maxLabel = 16 // 32 bytes of UCS-2 in the Joliet descriptor
	maxName  = 30
	maxDepth = 8
	// A path table names each directory's parent in 16 bits.
	maxDirectories = math.MaxUint16
	maxFileSize    = math.MaxInt32
)

// node is a file or a directory.
type node struct {
	name     string
	children map[string]*node // by upper-case name; nil for a file
	subdirs  int
	content  []byte
	extent   extent // of a file; a directory has one in each view
}

func (n *node) isDir() bool { return n.children != nil }

// newTree arranges files under a root directory. It also returns the files' nodes, in path order.
func newTree(files map[string][]byte) (root *node, leaves []*node, err error) {
	root = &node{children: map[string]*node{}}
	directories := 1
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file, made, err := root.add(path, files[path])
		if err != nil {
			return nil, nil, fmt.Errorf("path %q: %w", path, err)
		}
		if directories += made; directories > maxDirectories {
			return nil, nil, fmt.Errorf("an image holds at most %d directories", maxDirectories)
		}
		leaves = append(leaves, file)
	}
	return root, leaves, nil
}

// add puts a file below n, and says how many directories it made on the way.
func (n *node) add(path string, content []byte) (file *node, made int, err error) {
	names := strings.Split(path, "/")
	if len(names) > maxDepth {
		return nil, 0, fmt.Errorf("more than %d levels deep", maxDepth)
	}
	if len(content) > maxFileSize {
		return nil, 0, errors.New("a file must be smaller than 2 GiB")
	}
	for i, name := range names {
		if err := checkName(name); err != nil {
			return nil, 0, fmt.Errorf("name %q %w", name, err)
		}
		key, last := strings.ToUpper(name), i == len(names)-1
		child := n.children[key]
		switch {
		case child == nil && last:
			child = &node{name: name, content: content}
		case child == nil:
			child = &node{name: name, children: map[string]*node{}}
			n.subdirs++
			made++
		case child.name != name:
			return nil, 0, fmt.Errorf("%q and %q differ only by case", child.name, name)
		case last || !child.isDir():
			return nil, 0, fmt.Errorf("%q is both a file and a directory", name)
		}
		n.children[key] = child
		n = child
	}
	return n, made, nil
}

func checkLabel(label string) error {
	return checkText(label, maxLabel, "_-")
}

func checkName(name string) error {
	if strings.HasSuffix(name, ".") {
		return errors.New("must not end in a dot")
	}
	return checkText(name, maxName, "_-.")
}

func checkText(text string, limit int, punctuation string) error {
	for _, r := range text {
		alphanumeric := ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9')
		if !alphanumeric && !strings.ContainsRune(punctuation, r) {
			return fmt.Errorf("holds %q; use only ASCII letters, digits and %q", r, punctuation)
		}
	}
	if text == "" || len(text) > limit {
		return fmt.Errorf("must have 1 to %d characters", limit)
	}
	return nil
}
