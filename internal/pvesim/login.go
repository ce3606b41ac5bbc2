package pvesim

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const ticketLife = 2 * time.Hour

type ticket struct {
	user, csrf string
	issued     time.Time
}

// checkLogin finds out who calls. An upload's privilege is checked here too, before its body is read.
func (r *call) checkLogin(req *http.Request) (reply, bool) {
	if r.route.endsIn("ticket") {
		return reply{}, false
	}
	r.enter()
	defer r.leave()
	who, reason := r.identify(req)
	if reason != "" {
		return bareReply(http.StatusUnauthorized, reason), true
	}
	r.who = who
	var denied *apiError
	if r.route.endsIn("upload") && errors.As(r.route.allow(r), &denied) {
		return bareReply(denied.status, denied.message), true
	}
	return reply{}, false
}

func (r *call) identify(req *http.Request) (who, refusal string) {
	failed := "Authentication failed!"
	if cookie, err := req.Cookie("PVEAuthCookie"); err == nil {
		t, valid := r.validTicket(strings.ReplaceAll(cookie.Value, "+", "%2B"))
		switch {
		case !valid && r.version == V7:
			return "", "permission denied - invalid PVE ticket"
		case !valid:
			return "", failed
		case r.method != get && !r.route.endsIn("upload") && req.Header.Get("CSRFPreventionToken") != t.csrf:
			return "", "Permission denied - invalid csrf token"
		}
		return t.user, ""
	}
	given, isToken := strings.CutPrefix(req.Header.Get("Authorization"), "PVEAPIToken=")
	if !isToken {
		return "", "No ticket"
	}
	id, secret, _ := strings.Cut(given, "=")
	if t, known := r.access.tokens[id]; known && t.Secret == secret {
		return id, ""
	}
	if r.version == V7 {
		failed = "invalid token value!"
	}
	return "", failed
}

func (w *world) validTicket(escaped string) (ticket, bool) {
	t, known := w.access.tickets[unescape(escaped)]
	return t, known && time.Since(t.issued) < ticketLife
}

// login takes a password, or a valid ticket in its place.
func (r *call) login() (any, error) {
	name, password := r.params.get("username"), r.params.get("password")
	if r.params.has("realm") && !strings.Contains(name, "@") {
		name += "@" + r.params.get("realm")
	}
	user := r.access.users[name]
	old, renewing := r.validTicket(password)
	renewing = renewing && old.user == name
	accepted, owes := renewing || (user.Password != "" && user.Password == password), user.TFA && !renewing
	if r.params.has("tfa-challenge") {
		accepted, owes = r.answerChallenge(user), false
	}
	if !accepted {
		return nil, firstError(r.sleep(refusalDelay), &apiError{
			status: http.StatusUnauthorized, message: "authentication failure",
		})
	}
	stamp := fmt.Sprintf("%08X", time.Now().Unix())
	answer := struct {
		Username string                    `json:"username"`
		Ticket   string                    `json:"ticket"`
		CSRF     string                    `json:"CSRFPreventionToken"`
		NeedTFA  int                       `json:"NeedTFA,omitempty"`
		Cap      map[string]map[string]int `json:"cap"`
	}{name, "PVE:" + name + ":" + stamp + "::" + r.randomHex(), stamp + ":" + r.randomHex(), flag(owes),
		r.capabilities(name)}
	if owes {
		r.access.challenges[answer.Ticket] = name
	} else {
		r.access.tickets[answer.Ticket] = ticket{user: name, csrf: answer.CSRF, issued: time.Now()}
	}
	return answer, nil
}

// capabilities sums up a user's privileges by area of the web interface. The simulator looks only at each area's root.
func (w *world) capabilities(user string) map[string]map[string]int {
	const permissions = "Permissions.Modify"
	all := map[string]map[string]int{}
	for area, prefixes := range map[string][]string{
		"access": {"User.", "Group.", permissions}, "dc": {"Sys.Audit", "Sys.Modify", "SDN."},
		"mapping": {"Mapping.", permissions},
		"nodes":   {"Sys.", permissions}, "sdn": {"SDN.", permissions}, "storage": {"Datastore.", permissions},
		"vms": {"VM.", permissions},
	} {
		all[area] = map[string]int{}
		held := w.rights(user, "/"+area).held
		for _, name := range privilegeNames() {
			if held&privilegeBit(name) != 0 &&
				slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
				all[area][name] = 1
			}
		}
	}
	return all
}
