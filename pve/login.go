package pve

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// ticketRenewal is half of a ticket's life.
const ticketRenewal = time.Hour

// login holds a token's fixed header, or fetches tickets for a password.
type login struct {
	user     string
	password string
	askCode  func(context.Context) (string, error)
	current  atomic.Pointer[credentials]
	turn     *semaphore.Weighted // one login at a time
}

type credentials struct {
	header  http.Header
	renewAt time.Time // zero for a token
}

type ticketReply struct {
	Ticket  string `json:"ticket"`
	CSRF    string `json:"CSRFPreventionToken"`
	NeedTFA number `json:"NeedTFA"`
}

func (r ticketReply) complete() bool { return r.Ticket != "" }

func newLogin(cfg Config) (*login, error) {
	if cfg.Token == "" {
		if !strings.Contains(cfg.Username, "@") {
			return nil, errors.New("the user name needs its realm, as in root@pam or ci@pve")
		}
		return &login{user: cfg.Username, password: cfg.Password, askCode: cfg.SecondFactor,
			turn: semaphore.NewWeighted(1)}, nil
	}
	token := strings.TrimPrefix(cfg.Token, "PVEAPIToken=")
	id, secret, _ := strings.Cut(token, "=")
	isTokenID := strings.Contains(id, "@") && strings.Contains(id, "!")
	if secret == "" || !isTokenID || strings.ContainsAny(token, " \t\r\n") {
		return nil, errors.New("the API token is malformed: " +
			"write it as user@realm!name=secret, and in a shell put it in single quotes")
	}
	l := &login{user: id}
	l.current.Store(&credentials{header: http.Header{"Authorization": {"PVEAPIToken=" + token}}})
	return l, nil
}

// User returns who the client acts as: user@realm, or user@realm!name for a token.
func (c *Client) User() string { return c.login.user }

func (l *login) valid() *credentials {
	if c := l.current.Load(); c != nil && (c.renewAt.IsZero() || time.Now().Before(c.renewAt)) {
		return c
	}
	return nil
}

func (l *login) credentials(ctx context.Context, client *Client) (*credentials, error) {
	if c := l.valid(); c != nil {
		return c, nil
	}
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.turn.Release(1)
	if c := l.valid(); c != nil {
		return c, nil
	}
	var reply ticketReply
	req := request{
		method: http.MethodPost, path: "/access/ticket", anonymous: true,
		params: url.Values{"username": {l.user}, "password": {l.password}},
	}
	if l.askCode != nil {
		req.params.Set("new-format", "1") // what releases before 8 need for a challenge
	}
	err := client.read(ctx, req, into(&reply))
	if err == nil && reply.NeedTFA != 0 && l.askCode != nil {
		reply, err = l.answerChallenge(ctx, client, req, reply.Ticket)
	}
	if err != nil {
		return nil, err
	}
	if reply.NeedTFA != 0 {
		message := l.user + " needs a second factor, so only an API token will do"
		return nil, &Error{Call: req.String(), Kind: Unauthorized, Message: message}
	}
	c := &credentials{header: http.Header{}, renewAt: time.Now().Add(ticketRenewal)}
	c.header.Set("Cookie", "PVEAuthCookie="+url.QueryEscape(reply.Ticket))
	c.header.Set("CSRFPreventionToken", reply.CSRF)
	l.current.Store(c)
	return c, nil
}

// answerChallenge repeats the login with a second factor, whose kind shows in its form.
func (l *login) answerChallenge(
	ctx context.Context, client *Client, req request, challenge string,
) (reply ticketReply, err error) {
	code, err := l.askCode(ctx)
	if err != nil {
		return reply, err
	}
	kind := "yubico:"
	if code = strings.Join(strings.Fields(code), ""); strings.Trim(code, "0123456789") == "" {
		kind = "totp:"
	} else if strings.Contains(code, "-") {
		kind = "recovery:"
	}
	req.params.Set("tfa-challenge", challenge)
	req.params.Set("password", kind+code)
	err = client.call(ctx, req, into(&reply))
	return reply, err
}

// forget drops a refused ticket, and reports whether logging in again could help.
func (l *login) forget(refused *credentials) bool {
	if refused.renewAt.IsZero() {
		return false
	}
	l.current.CompareAndSwap(refused, nil)
	return true
}
