package watch

import (
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// notifier says when the directory is worth a look. Without the system's help, it stays silent.
type notifier struct {
	root    string
	system  *fsnotify.Watcher // may be nil
	events  <-chan fsnotify.Event
	errors  <-chan error
	touched map[string]bool // files written since the last pass, relative to root
}

func newNotifier(root string, log *slog.Logger) *notifier {
	n := &notifier{root: root, touched: map[string]bool{}}
	system, err := fsnotify.NewWatcher()
	if err != nil {
		log.Warn("no file notifications; changes are found by rescanning alone", "error", err)
		return n
	}
	n.system, n.events, n.errors = system, system.Events, system.Errors
	return n
}

func (n *notifier) close() {
	if n.system != nil {
		_ = n.system.Close()
	}
}

// note reports whether a notice can matter.
func (n *notifier) note(notice fsnotify.Event) bool {
	name, err := filepath.Rel(n.root, notice.Name)
	if err != nil || !filepath.IsLocal(name) || strings.HasPrefix(name, ".seedd-") {
		return false
	}
	if strings.HasSuffix(name, statusSuffix) {
		return notice.Has(fsnotify.Remove | fsnotify.Rename)
	}
	// A watch follows its folder, not the name: drop those that now lead elsewhere.
	if notice.Has(fsnotify.Create | fsnotify.Rename) {
		for _, path := range n.system.WatchList() {
			if path == notice.Name || strings.HasPrefix(path, notice.Name+string(filepath.Separator)) {
				_ = n.system.Remove(path)
			}
		}
	}
	// A rewrite can leave size and time as they were.
	if notice.Has(fsnotify.Write) {
		n.touched[name] = true
	}
	return true
}

// cover watches exactly these folders, the root and its parent. It reports whether any is new, and so may have
// changed unseen. A folder that cannot be watched is left to the rescan.
func (n *notifier) cover(folders map[string]bool) (grew bool) {
	if n.system == nil {
		return false
	}
	wanted := map[string]bool{n.root: true, filepath.Dir(n.root): true}
	for folder := range folders {
		wanted[filepath.Join(n.root, folder)] = true
	}
	for _, path := range n.system.WatchList() {
		if !wanted[path] {
			_ = n.system.Remove(path)
		}
		delete(wanted, path)
	}
	before := len(n.system.WatchList())
	for path := range wanted {
		_ = n.system.Add(path)
	}
	return len(n.system.WatchList()) > before
}
