package pve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
)

// Config says where the cluster is and who is calling.
type Config struct {
	Endpoints []string // tried in order; with or without /api2/json

	Token              string // user@realm!name=secret; it wins over the password
	Username, Password string
	// SecondFactor, if set, is asked for a one-time code or a recovery key when a login needs one.
	SecondFactor func(context.Context) (string, error)

	CAFile       string   // trusted in place of the system's roots
	Fingerprints []string // SHA-256 of the nodes' certificates; they replace the check against CAs
	Insecure     bool

	Headers   http.Header       // added to every request, for proxies in front of the cluster
	Transport http.RoundTripper // replaces the built-in one, and with it the TLS settings
	Logger    *slog.Logger      // gets every request at debug level, without parameters or headers
}

// ConfigFromEnv reads the PROXMOX_VE_* variables or, without PROXMOX_VE_ENDPOINT, the PM_* ones.
// It never mixes the two, so that one cluster's secret cannot be sent to another.
func ConfigFromEnv(getenv func(string) string) (Config, error) {
	env := func(name string) string { return strings.TrimSpace(getenv(name)) }
	switch {
	case env("PROXMOX_VE_ENDPOINT") != "":
		cfg, err := proxmoxVEConfig(env)
		cfg.Password = getenv("PROXMOX_VE_PASSWORD")
		return cfg, err
	case env("PROXMOX_VE_API_TOKEN")+env("PROXMOX_VE_API_TOKEN_FILE")+env("PROXMOX_VE_USERNAME") != "":
		return Config{}, errors.New("PROXMOX_VE_ENDPOINT is not set: set it to the cluster's address, such as " +
			"https://pve1.example.org:8006 (PM_API_URL is never used with PROXMOX_VE_* credentials)")
	case env("PM_API_URL") != "":
		return pmConfig(env)
	}
	return Config{}, errors.New("no cluster is configured: set PROXMOX_VE_ENDPOINT " +
		"(such as https://pve1.example.org:8006) and PROXMOX_VE_API_TOKEN (user@realm!name=secret)")
}

func proxmoxVEConfig(env func(string) string) (Config, error) {
	cfg := Config{
		Endpoints:    splitList(env("PROXMOX_VE_ENDPOINT"), ","),
		Token:        env("PROXMOX_VE_API_TOKEN"),
		Username:     env("PROXMOX_VE_USERNAME"),
		CAFile:       env("PROXMOX_VE_CA_FILE"),
		Fingerprints: splitList(env("PROXMOX_VE_FINGERPRINT"), ","),
	}
	if file := env("PROXMOX_VE_API_TOKEN_FILE"); file != "" && cfg.Token == "" {
		token, err := os.ReadFile(file)
		if err != nil {
			return cfg, fmt.Errorf("PROXMOX_VE_API_TOKEN_FILE: %w", err)
		}
		cfg.Token = strings.TrimSpace(strings.TrimPrefix(string(token), "\ufeff"))
		if cfg.Token == "" && cfg.Username == "" {
			return cfg, fmt.Errorf("PROXMOX_VE_API_TOKEN_FILE: %s holds no token", file)
		}
	}
	if cfg.Token == "" && (cfg.Username == "" || env("PROXMOX_VE_PASSWORD") == "") {
		return cfg, errors.New("no credentials: set PROXMOX_VE_API_TOKEN (user@realm!name=secret), " +
			"or PROXMOX_VE_USERNAME and PROXMOX_VE_PASSWORD")
	}
	var headersErr, insecureErr error
	cfg.Headers, headersErr = parseHeaders(env("PROXMOX_VE_HEADERS"))
	cfg.Insecure, insecureErr = envBool(env, "PROXMOX_VE_INSECURE")
	return cfg, cmp.Or(headersErr, insecureErr)
}

func pmConfig(env func(string) string) (Config, error) {
	id, secret := env("PM_API_TOKEN_ID"), env("PM_API_TOKEN_SECRET")
	if id == "" || secret == "" {
		return Config{}, errors.New("no credentials: with PM_API_URL, " +
			"set PM_API_TOKEN_ID (user@realm!name) and PM_API_TOKEN_SECRET")
	}
	insecure, err := envBool(env, "PM_TLS_INSECURE")
	return Config{Endpoints: splitList(env("PM_API_URL"), ","), Token: id + "=" + secret, Insecure: insecure}, err
}

func envBool(env func(string) string, name string) (bool, error) {
	switch strings.ToLower(env(name)) {
	case "", "0", "f", "false", "no", "off":
		return false, nil
	case "1", "t", "true", "yes", "on":
		return true, nil
	}
	return false, fmt.Errorf("%s is %q: set it to true or false", name, env(name))
}

func parseHeaders(text string) (http.Header, error) {
	headers := http.Header{}
	for i, line := range splitList(text, "\n") {
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t") {
			return nil, fmt.Errorf(`PROXMOX_VE_HEADERS, line %d: write one "Name: value" a line`, i+1)
		}
		headers.Add(name, strings.TrimSpace(value))
	}
	return headers, nil
}

// splitList cuts text at any of the separators, and drops blanks.
func splitList(text, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
