package pvesim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	apiPrefix    = "/api2/json"
	refusalDelay = 3 * time.Second
	idleTimeout  = 5 * time.Second
	hopTimeout   = 30 * time.Second
)

// call is one request on its way through a node's proxy and daemon.
type call struct {
	*proc
	entry  *node
	method string
	path   string
	route  *route
	params params
	spool  *spool // an upload's file
	worker *worker
	logged int // its index in the request log
}

// admit starts a call that reached a node, or returns nil if that node is not there. The call must be served.
func (w *world) admit(entry *node, req *http.Request) *call {
	r := &call{proc: w.newProc(entry, ""), entry: entry, method: req.Method}
	r.handles, r.path = true, strings.TrimPrefix(req.URL.Path, apiPrefix)
	r.route, r.params = routeTables[w.version]().find(r.method, r.path)
	w.enter()
	defer w.leave()
	if !entry.listens() || w.isClosed() {
		return nil
	}
	w.busy++
	w.running.Add(1)
	r.fault = w.pickFault(r)
	r.logged = len(w.requests)
	w.requests = append(w.requests, Request{Time: time.Now(), Node: entry.Name, Method: r.method, Path: r.path})
	return r
}

// serve answers the call. It runs without the world's mutex.
func (r *call) serve(req *http.Request) reply {
	defer r.running.Done()
	var answer reply
	if !r.suffers(LoseRequest) && !r.suffers(Intercept) {
		answer = r.answer(req)
	}
	if r.suffers(LoseReply) {
		answer = reply{}
	}
	answer.close = answer.close || r.route.endsIn("upload")

	r.enter()
	defer r.leave()
	if r.suffers(StrangeReply) || r.suffers(Intercept) {
		answer = r.strangeReply(answer)
	}
	entry := &r.requests[r.logged]
	entry.Who, entry.Status, entry.Reason = r.who, answer.status, answer.reason
	entry.Params = url.Values(maps.Clone(r.params))
	delete(entry.Params, "password")
	if r.fault != nil {
		entry.Fault = r.fault.Kind
	}
	r.finishWork()
	return answer
}

// answer keeps the real order of checks: protocol, login, route, privileges, forwarding, parameters.
func (r *call) answer(req *http.Request) reply {
	if refusal, refused := r.checkProtocol(req); refused {
		return refusal
	}
	if refusal, refused := r.checkLogin(req); refused {
		r.idleFor(refusalDelay)
		return refusal
	}
	if refusal, refused := r.readParams(req); refused {
		return refusal
	}
	if r.route == nil {
		message := fmt.Sprintf("Method '%s %s' not implemented", r.method, r.path)
		return outcome{err: &apiError{status: http.StatusNotImplemented, message: message}}.reply(r.version)
	}
	result, answer := r.dispatch()
	if result == nil {
		if answer.delay > 0 {
			r.idleFor(answer.delay)
		}
		return answer
	}
	return r.await(result)
}

func (r *call) checkProtocol(req *http.Request) (reply, bool) {
	switch {
	case !slices.Contains([]string{get, post, put, remove}, req.Method):
		return bareReply(http.StatusNotImplemented, fmt.Sprintf("method '%s' not available", req.Method)), true
	case req.ContentLength < 0 || len(req.TransferEncoding) > 0:
		return plainReply(r.version, http.StatusNotImplemented, "chunked transfer encoding not supported"), true
	case !strings.HasPrefix(req.URL.Path, apiPrefix):
		return plainReply(r.version, http.StatusInternalServerError,
			fmt.Sprintf("no such file '%s'\n", req.URL.Path)), true
	}
	return reply{}, false
}

// dispatch checks privileges and hands the call to its node. It returns a coming result or else a refusal.
func (r *call) dispatch() (<-chan outcome, reply) {
	r.enter()
	defer r.leave()
	if r.route.allow != nil {
		if err := r.route.allow(r); err != nil {
			return nil, outcome{err: err}.reply(r.version)
		}
	}
	target, err := r.addressedNode()
	if err != nil {
		return nil, outcome{err: err}.reply(r.version)
	}
	if !r.route.endsIn("upload") {
		r.node = target
	}
	switch reason, after := r.entry.hopFailure(r.node); {
	case reason != "":
		return nil, reply{status: statusHopRefused, reason: reason, close: true, delay: after}
	case r.suffers(HopRefused):
		return nil, bareReply(statusHopRefused, "Connection refused")
	case r.suffers(Refuse):
		return nil, bareReply(r.fault.Status, r.fault.Message)
	}
	result := make(chan outcome, 1)
	r.work(func() {
		defer close(result)
		data, err := r.handle()
		result <- outcome{data, err}
	})
	return result, reply{}
}

func (r *call) addressedNode() (*node, error) {
	name := r.params.get("node")
	if name == "" || name == "localhost" {
		return r.entry, nil
	}
	if n := r.findNode(name); n != nil {
		return n, nil
	}
	return nil, die("hostname lookup '%s' failed - failed to get address info for: %[1]s: "+
		"Name or service not known", name)
}

func (r *call) handle() (any, error) {
	if r.suffers(HopLate) {
		if err := r.sleep(hopTimeout + cmp.Or(r.fault.After, time.Second)); err != nil {
			return nil, err
		}
	}
	if !r.route.unprivileged {
		r.leave()
		r.worker = <-r.node.workers
		r.enter()
		defer func() { r.node.workers <- r.worker }()
	}
	if err := firstError(r.sleep(r.vary(r.latency.Request)), r.route.verify(r.params, r.version)); err != nil {
		return nil, err
	}
	if r.params.on("skiplock") && r.who != rootUser {
		return nil, badParam("skiplock", "Only root may use this option.")
	}
	return r.route.handle(r)
}

// await waits as the proxy does. The handler goes on when the proxy gives up.
func (r *call) await(result <-chan outcome) reply {
	limit := hopTimeout
	if r.spool != nil {
		limit = idleTimeout
	}
	if r.suffers(HopTimeout) {
		result = nil
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case o, ok := <-result:
		if ok {
			return o.reply(r.version)
		}
		if r.node != r.entry {
			return bareReply(statusHopFailed, "Connection reset by peer")
		}
	case <-timer.C:
		if r.spool == nil {
			return bareReply(statusHopFailed, "Connection timed out")
		}
		r.enter()
		r.spool.gone = true
		r.leave()
	case <-r.closed:
	}
	return reply{}
}

// idleFor waits without the world's mutex.
func (w *world) idleFor(d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-w.closed:
	}
}

func (r *call) vmid() int { return r.params.number("vmid", 0) }
