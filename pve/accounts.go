package pve

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Accounts is the cluster's users, roles and rules, as far as the caller may see them.
type Accounts struct {
	Users map[string]Account  // by user@realm
	Roles map[string][]string // the privileges of each
	Rules []Rule
}

// Account is a user.
type Account struct {
	Usable bool     // neither disabled nor expired
	Tokens []string // their names
}

// Rule gives a role on a path and below.
type Rule struct {
	Path string
	Who  string // user@realm, or user@realm!name for a token
	Role string
}

type userRow struct {
	ID     string  `json:"userid"`
	Enable *number `json:"enable"`
	Expire number  `json:"expire"`
	Tokens []struct {
		Name string `json:"tokenid"`
	} `json:"tokens"`
}

func (r userRow) complete() bool { return r.ID != "" }

type roleRow struct {
	ID         string `json:"roleid"`
	Privileges string `json:"privs"`
}

func (r roleRow) complete() bool { return r.ID != "" }

type ruleRow struct {
	Path string `json:"path"`
	Type string `json:"type"`
	Who  string `json:"ugid"`
	Role string `json:"roleid"`
}

func (r ruleRow) complete() bool { return r.Path != "" && r.Who != "" && r.Role != "" }

// Accounts reads the users, the roles and the rules. It leaves out groups.
func (c *Client) Accounts(ctx context.Context) (Accounts, error) {
	all := Accounts{Users: map[string]Account{}, Roles: map[string][]string{}}
	users, err := get[list[userRow]](ctx, c, "/access/users", url.Values{"full": {"1"}})
	if err != nil {
		return all, err
	}
	for _, row := range users {
		expired := row.Expire != 0 && int64(row.Expire) < time.Now().Unix()
		account := Account{Usable: (row.Enable == nil || *row.Enable != 0) && !expired}
		for _, token := range row.Tokens {
			account.Tokens = append(account.Tokens, token.Name)
		}
		all.Users[row.ID] = account
	}
	roles, err := get[list[roleRow]](ctx, c, "/access/roles", nil)
	if err != nil {
		return all, err
	}
	for _, row := range roles {
		all.Roles[row.ID] = splitList(row.Privileges, ",")
	}
	rules, err := get[list[ruleRow]](ctx, c, "/access/acl", nil)
	for _, row := range rules {
		if row.Type != "group" {
			all.Rules = append(all.Rules, Rule{Path: row.Path, Who: row.Who, Role: row.Role})
		}
	}
	return all, err
}

// PrivilegesOf returns what another user or token may do on a path.
func (c *Client) PrivilegesOf(ctx context.Context, who, path string) (Privileges, error) {
	reply, err := get[permissionsReply](ctx, c, "/access/permissions", url.Values{"userid": {who}, "path": {path}})
	held := Privileges{}
	for privilege, propagates := range reply[path] {
		held[privilege] = propagates != 0
	}
	return held, err
}

// change sends a write that is done within the call.
func (c *Client) change(ctx context.Context, method, path string, params url.Values) error {
	return c.call(ctx, request{method: method, path: path, params: params}, isNull)
}

// AddUser makes a user without a password.
func (c *Client) AddUser(ctx context.Context, user, comment string) error {
	return c.change(ctx, http.MethodPost, "/access/users", url.Values{"userid": {user}, "comment": {comment}})
}

// AddPool makes a resource pool.
func (c *Client) AddPool(ctx context.Context, pool, comment string) error {
	return c.change(ctx, http.MethodPost, "/pools", url.Values{"poolid": {pool}, "comment": {comment}})
}

// AddRole makes a role.
func (c *Client) AddRole(ctx context.Context, role string, privileges []string) error {
	params := url.Values{"roleid": {role}, "privs": {strings.Join(privileges, ",")}}
	return c.change(ctx, http.MethodPost, "/access/roles", params)
}

// ExtendRole adds privileges to a role.
func (c *Client) ExtendRole(ctx context.Context, role string, privileges []string) error {
	params := url.Values{"privs": {strings.Join(privileges, ",")}, "append": {"1"}}
	return c.change(ctx, http.MethodPut, apiPath("access", "roles", role), params)
}

// AddRule grants a role. The first rule on a path replaces whatever its subject inherited there.
func (c *Client) AddRule(ctx context.Context, rule Rule) error {
	subject := "users"
	if strings.Contains(rule.Who, "!") {
		subject = "tokens"
	}
	params := url.Values{"path": {rule.Path}, "roles": {rule.Role}, subject: {rule.Who}}
	return c.change(ctx, http.MethodPut, "/access/acl", params)
}

type tokenReply struct {
	ID     string `json:"full-tokenid"`
	Secret string `json:"value"`
}

func (r tokenReply) complete() bool { return r.ID != "" && r.Secret != "" }

// AddToken makes a token that has only what is granted both to it and to its user. It returns the token as
// Config.Token takes it, which Proxmox never shows again.
func (c *Client) AddToken(ctx context.Context, user, name, comment string) (string, error) {
	var reply tokenReply
	err := c.call(ctx, request{
		method: http.MethodPost, path: apiPath("access", "users", user, "token", name),
		params: url.Values{"privsep": {"1"}, "comment": {comment}},
	}, into(&reply))
	if err != nil {
		return "", err
	}
	return reply.ID + "=" + reply.Secret, nil
}

// RemoveToken revokes a token.
func (c *Client) RemoveToken(ctx context.Context, user, name string) error {
	return c.change(ctx, http.MethodDelete, apiPath("access", "users", user, "token", name), nil)
}

type storageConfig struct {
	Name    string `json:"storage"`
	Content string `json:"content"`
	Digest  string `json:"digest"`
}

func (r storageConfig) complete() bool { return r.Name != "" }

// AllowContent adds a content type to those of a storage. Proxmox replaces the whole list, so the call fails if the
// storages' settings change between its read and its write.
func (c *Client) AllowContent(ctx context.Context, storage, content string) error {
	path := apiPath("storage", storage)
	config, err := get[storageConfig](ctx, c, path, nil)
	present := splitList(config.Content, ",")
	if err != nil || slices.Contains(present, content) {
		return err
	}
	if len(present) == 0 || config.Digest == "" {
		return c.strangeReply(request{method: http.MethodGet, path: path})
	}
	params := url.Values{"content": {strings.Join(append(present, content), ",")}, "digest": {config.Digest}}
	return c.call(ctx, request{method: http.MethodPut, path: path, params: params}, into(&config))
}
