package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"seedd/internal/engine/explain"
	"seedd/pve"
)

// probe is what one endpoint answered.
type probe struct {
	address     string
	err         error
	fingerprint string
}

// checkConnection tries each endpoint by itself, and reports whether any took the credentials.
func (e *exam) checkConnection(ctx context.Context, cfg pve.Config) bool {
	probes := make([]probe, len(cfg.Endpoints))
	var all sync.WaitGroup
	for i, endpoint := range cfg.Endpoints {
		all.Go(func() { probes[i] = try(ctx, cfg, endpoint) })
	}
	all.Wait()

	usable := slices.ContainsFunc(probes, func(p probe) bool { return p.err == nil })
	fault := Failed
	if usable {
		fault = Warning
	}
	var refusal error
	for _, p := range probes {
		switch kind, why := pve.KindOf(p.err), explain.Error(p.err); {
		case p.err == nil, kind == pve.Unauthorized:
			e.add("endpoint", Passed, "", "%s answers", p.address)
			e.checkTrust(cfg, p)
			refusal = p.err
		case kind == pve.Untrusted:
			e.add("endpoint", Passed, "", "%s answers", p.address)
			e.add("tls", fault, why.Hint, "%s", why.Message)
		default:
			e.add("endpoint", fault, why.Hint, "%s: %s", p.address, why.Message)
		}
	}
	if usable {
		e.add("login", Passed, "", "as %s", e.User)
	} else if refusal != nil {
		e.fail("login", refusal)
	}
	return usable
}

func try(ctx context.Context, cfg pve.Config, endpoint string) probe {
	cfg.Endpoints = []string{endpoint}
	// Whatever follows the path is ignored by the client, and may be a secret.
	address, _, _ := strings.Cut(endpoint, "?")
	p := probe{address: address, err: ping(ctx, cfg)}
	if p.err == nil || pve.KindOf(p.err) == pve.Unauthorized {
		// No certificate has this fingerprint, so the handshake ends, before anything is sent, by naming the real one.
		cfg.Fingerprints, cfg.Logger = []string{strings.Repeat("00", 32)}, nil
		if refusal, ok := errors.AsType[*pve.Error](ping(ctx, cfg)); ok {
			p.fingerprint = refusal.Fingerprint
		}
	}
	return p
}

func ping(ctx context.Context, cfg pve.Config) error {
	client, err := pve.New(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Version(ctx)
	return err
}

func (e *exam) checkTrust(cfg pve.Config, p probe) {
	switch {
	case p.fingerprint == "":
		e.add("tls", Warning, "use an https:// endpoint",
			"no certificate was seen, so credentials and seeds may travel in the clear")
	case len(cfg.Fingerprints) > 0:
		e.add("tls", Passed, "", "pinned to %s", p.fingerprint)
	case cfg.Insecure:
		e.add("tls", Warning,
			"if the node shows this fingerprint under System, Certificates, set PROXMOX_VE_FINGERPRINT="+p.fingerprint,
			"the certificate is not verified, so anybody on the way can read the credentials")
	default:
		e.add("tls", Passed, "", "signed by a trusted CA; fingerprint %s", p.fingerprint)
	}
}
