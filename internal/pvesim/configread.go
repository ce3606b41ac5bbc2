package pvesim

import (
	"encoding/json"
	"maps"
	"slices"
)

// typed returns a value as the API shows it: a number or a string, depending on the key.
func (w *world) typed(key, value string) any {
	numeric := vmOptions()[key].numeric || key == "snaptime" || (key == "memory" && w.version == V7)
	switch {
	case key == "cipassword":
		return "**********"
	case numeric && decimal(value) == "":
		return json.Number(value)
	}
	return value
}

func (w *world) view(c config) map[string]any {
	view := make(map[string]any, len(c)+1)
	for key, value := range c {
		view[key] = w.typed(key, value)
	}
	return view
}

func (r *call) showConfig() (any, error) {
	v, err := r.localVM(r.vmid())
	if err != nil {
		return nil, err
	}
	shown := maps.Clone(v.config)
	switch {
	case r.params.has("snapshot") && r.params.on("current"):
		return nil, badParams(map[string]string{
			"snapshot": "cannot use 'snapshot' parameter with 'current'",
			"current":  "cannot use 'snapshot' parameter with 'current'",
		})
	case r.params.has("snapshot"):
		s, err := v.findSnapshot(r.params.get("snapshot"))
		if err != nil {
			return nil, err
		}
		shown = maps.Clone(s.config)
	case !r.params.on("current"):
		maps.Copy(shown, v.pending)
		for key := range v.deleting {
			delete(shown, key)
		}
	}
	shown["digest"] = v.digest()
	return r.view(shown), nil
}

func (r *call) showPending() (any, error) {
	v, err := r.localVM(r.vmid())
	if err != nil {
		return nil, err
	}
	type row struct {
		Key     string `json:"key"`
		Value   any    `json:"value,omitempty"`
		Pending any    `json:"pending,omitempty"`
		Delete  int    `json:"delete,omitempty"`
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(v.config)), maps.Keys(v.pending))
	slices.Sort(keys)
	rows := []row{{Key: "digest", Value: v.digest()}}
	for _, key := range slices.Compact(keys) {
		entry := row{Key: key}
		if value, ok := v.config[key]; ok {
			entry.Value = r.typed(key, value)
		}
		if value, ok := v.pending[key]; ok {
			entry.Pending = r.typed(key, value)
		}
		if forced, ok := v.deleting[key]; ok {
			entry.Delete = 1 + flag(forced)
		}
		rows = append(rows, entry)
	}
	return rows, nil
}
