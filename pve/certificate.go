package pve

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// Certificate returns the fingerprint that the first endpoint shows, or "" in plain HTTP. It sends no credentials.
// The error has the kind Untrusted if the configuration does not trust that certificate.
func Certificate(ctx context.Context, cfg Config) (fingerprint string, err error) {
	cfg.Endpoints, cfg.Token, cfg.Username = cfg.Endpoints[:min(1, len(cfg.Endpoints))], "", "nobody@pve"
	if err = greet(ctx, cfg); err == nil {
		// No certificate has this fingerprint, so the handshake ends by naming the real one.
		cfg.Fingerprints, cfg.Logger = []string{strings.Repeat("00", 32)}, nil
		if refusal, ok := errors.AsType[*Error](greet(ctx, cfg)); ok {
			fingerprint = refusal.Fingerprint
		}
	} else if refusal, ok := errors.AsType[*Error](err); ok {
		fingerprint = refusal.Fingerprint
	}
	return fingerprint, err
}

// greet makes the one read that Proxmox answers for anybody.
func greet(ctx context.Context, cfg Config) error {
	c, err := New(cfg)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.read(ctx, request{method: http.MethodGet, path: "/access/ticket", anonymous: true}, isNull)
}
