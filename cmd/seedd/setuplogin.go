package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"seedd/internal/engine/explain"
	"seedd/internal/report"
	"seedd/pve"
)

// trust settles whom the password may be sent to. Only a certificate that no CA vouches for is pinned.
func (f *setupFlags) trust(ctx context.Context, endpoint string) (cfg pve.Config, fingerprint string, err error) {
	pin, caFile := f.fingerprint, f.caFile
	if pin != "" {
		warnIdle(f.cmd, "setup --fingerprint", "ca-file")
	} else if caFile == "" && f.earlier.Endpoint == endpoint {
		pin, caFile = f.earlier.Fingerprint, f.earlier.CAFile
	}
	if cfg, err = probeConfig(endpoint, pin, caFile); err != nil {
		return cfg, "", err
	}
	cfg.Logger = f.logger(f.cmd)
	done := sayIfSlow(f.cmd, "an answer from "+endpoint)
	fingerprint, err = pve.Certificate(ctx, cfg)
	done()
	if fingerprint != "" {
		f.cmd.PrintErrf("The certificate of %s has the SHA-256 fingerprint\n  %s\n", endpoint, fingerprint)
	}
	if pve.KindOf(err) != pve.Untrusted {
		if failure := explain.Error(err); failure != nil && failure.Code == report.ClusterUnreachable {
			err = failure.Fix("check the URL, whose port is most often 8006, and the network")
		}
		return cfg, fingerprint, err
	}
	question := "No CA of this machine signed it. Does the node show the same, under System, Certificates?"
	if pin+caFile != "" {
		question = "THAT IS NOT THE CERTIFICATE THAT WAS SAVED. Does the node show it, under System, Certificates?"
	}
	if f.fingerprint+f.caFile != "" || !f.agrees(ctx, question) {
		return cfg, "", report.Errorf(report.UntrustedTLS, "the certificate is not trusted, so no password was sent").
			Fix("if the node shows the same under System, Certificates, give --fingerprint %s", fingerprint)
	}
	cfg.Fingerprints, cfg.CAFile = []string{fingerprint}, ""
	return cfg, fingerprint, nil
}

// probeConfig has no credentials. Of the variables it takes only the headers, which a gateway may need.
func probeConfig(endpoint, pin, caFile string) (cfg pve.Config, err error) {
	if pin != "" {
		caFile = ""
	} else if caFile != "" {
		caFile, _ = filepath.Abs(caFile)
	}
	values := map[string]string{
		"PROXMOX_VE_ENDPOINT": endpoint, "PROXMOX_VE_API_TOKEN": "no@pve!token=yet", "PROXMOX_VE_CA_FILE": caFile,
		"PROXMOX_VE_FINGERPRINT": pin, "PROXMOX_VE_HEADERS": os.Getenv("PROXMOX_VE_HEADERS"),
	}
	if cfg, err = pve.ConfigFromEnv(func(name string) string { return values[name] }); err == nil {
		_, err = pve.New(cfg)
	}
	if cfg.Token = ""; err != nil {
		return cfg, inputError(err.Error(), "")
	}
	return cfg, nil
}

func (f *setupFlags) login(ctx context.Context, cfg pve.Config) (pve.Config, error) {
	if f.admin == "" && f.terminal {
		f.admin = strings.TrimSpace(f.line(ctx, "Administrator [root@pam]: "))
	}
	if cfg.Username = cmp.Or(f.admin, "root@pam"); !strings.Contains(cfg.Username, "@") {
		cfg.Username += "@pam"
	}
	if cfg.Password = f.secret(ctx, "Password of "+cfg.Username+": "); cfg.Password == "" {
		return cfg, cmp.Or(ctx.Err(), inputError("no password was given",
			"without a terminal, put it on the first line of standard input; or use --print"))
	}
	cfg.SecondFactor = func(ctx context.Context) (string, error) {
		if code := f.line(ctx, "One-time code, or a recovery key: "); code != "" {
			return code, nil
		}
		return "", inputError(cfg.Username+" needs a second factor, and none was given",
			"without a terminal, put it on the second line of standard input")
	}
	return cfg, nil
}
