package pve

import "context"

// TagPolicy says which tags a caller without Sys.Modify on / may add to a guest, or take from it.
type TagPolicy struct {
	// Allowed are the listed tags and, unless Mode is "list" or "none", those of the guests that the caller sees.
	// Registered ones are left out.
	Allowed []string
	// The rest is empty without Sys.Audit on /.
	Mode       string // "free" or "", "list", "existing" or "none"
	Listed     []string
	Registered []string
}

type optionsReply struct {
	Allowed    []text `json:"allowed-tags"`
	Registered []text `json:"registered-tags"`
	Access     struct {
		Mode   string `json:"user-allow"`
		Listed []text `json:"user-allow-list"`
	} `json:"user-tag-access"`
}

func (r optionsReply) complete() bool { return r.Allowed != nil }

// TagPolicy reads the datacenter's policy.
func (c *Client) TagPolicy(ctx context.Context) (TagPolicy, error) {
	reply, err := get[optionsReply](ctx, c, "/cluster/options", nil)
	plain := func(texts []text) (tags []string) {
		for _, tag := range texts {
			tags = append(tags, string(tag))
		}
		return tags
	}
	return TagPolicy{
		Allowed: plain(reply.Allowed), Mode: reply.Access.Mode,
		Listed: plain(reply.Access.Listed), Registered: plain(reply.Registered),
	}, err
}
