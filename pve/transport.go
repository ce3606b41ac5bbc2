package pve

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// idleTimeout drops a connection before Proxmox does, at 5 s: a write that met that close would be in doubt.
	idleTimeout    = 4 * time.Second
	connectTimeout = 10 * time.Second
	maxConnections = 24
)

func newTransport(cfg Config) (http.RoundTripper, error) {
	if cfg.Transport != nil {
		return cfg.Transport, nil
	}
	// Proxmox closes the connection after every upload and every error, so resuming sessions pays.
	trust := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	var err error
	switch {
	case len(cfg.Fingerprints) > 0:
		trust.InsecureSkipVerify = true
		trust.VerifyConnection, err = pinTo(cfg.Fingerprints)
	case cfg.Insecure:
		trust.InsecureSkipVerify = true
	case cfg.CAFile != "":
		trust.RootCAs, err = loadCA(cfg.CAFile)
	}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        trust,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxConnsPerHost:        maxConnections,
		MaxIdleConnsPerHost:    maxConnections,
		MaxResponseHeaderBytes: largeReply,
	}, err
}

func loadCA(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the CA file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate: use a copy of /etc/pve/pve-root-ca.pem", file)
	}
	return pool, nil
}

func pinTo(fingerprints []string) (func(tls.ConnectionState) error, error) {
	var pins [][sha256.Size]byte
	for _, text := range fingerprints {
		sum, err := hex.DecodeString(strings.ReplaceAll(text, ":", ""))
		if err != nil || len(sum) != sha256.Size {
			return nil, fmt.Errorf("%q is not a SHA-256 fingerprint: give 32 bytes in hex, with or without colons",
				text)
		}
		pins = append(pins, [sha256.Size]byte(sum))
	}
	return func(state tls.ConnectionState) error {
		if slices.Contains(pins, sha256.Sum256(state.PeerCertificates[0].Raw)) {
			return nil
		}
		return &tls.CertificateVerificationError{
			UnverifiedCertificates: state.PeerCertificates,
			Err:                    errors.New("it does not have the pinned fingerprint"),
		}
	}, nil
}

// fingerprint spells a certificate's SHA-256 as Proxmox shows it.
func fingerprint(cert *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(cert.Raw)), " ", ":")
}
