package service

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"seedd/internal/report/diag"
	"seedd/internal/service/tokens"
)

// tokenFile is the name of the generated token in the data directory.
const tokenFile = "token"

// access is who may connect, and how.
type access struct {
	tokens tokens.Set
	tls    *tls.Config // nil for plain HTTP
}

// prepare reports every fault of the configuration, or else makes the data directory.
func prepare(config Config) (*access, error) {
	a := &access{}
	_, _, addressErr := net.SplitHostPort(config.Listen)
	faults := slices.Concat(
		wrong("--listen", addressErr),
		wrong("--tls-cert and --tls-key", a.loadCertificate(config)),
		wrong(config.TokenName, a.addGivenToken(config.Token)),
		wrong("--tokens-file", a.addTokensFile(config.TokensFile)),
		wrong("--watch", checkWatched(config)),
		wrong("--var-file", checkVarFiles(config.VarFiles)),
	)
	if len(faults) > 0 {
		return nil, faults
	}
	if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
		return nil, wrong("--data-dir", err)
	}
	return a, nil
}

// wrong blames a setting for err, if there is one.
func wrong(setting string, err error) (faults diag.List) {
	if err == nil || errors.As(err, &faults) {
		return faults
	}
	return diag.List{{Position: diag.Position{File: setting}, Severity: diag.Error, Message: err.Error()}}
}

func (a *access) loadCertificate(config Config) error {
	if config.TLSCert == "" && config.TLSKey == "" {
		return nil
	}
	if config.TLSCert == "" || config.TLSKey == "" {
		return errors.New("give both or neither")
	}
	pair, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
	a.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return err
}

func (a *access) addGivenToken(token string) error {
	if token == "" {
		return nil
	}
	return a.tokens.AddAdmin(token)
}

func (a *access) addTokensFile(file string) error {
	if file == "" {
		return nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return a.tokens.AddFile(file, content)
}

// ReloadTokens reads the tokens file again. If that fails, the tokens stay as they were.
func (s *Service) ReloadTokens() {
	if s.config.TokensFile == "" {
		s.log.Warn("there is nothing to read again: the service has no --tokens-file")
		return
	}
	var fresh access
	err := errors.Join(fresh.addGivenToken(s.config.Token), fresh.addTokensFile(s.config.TokensFile))
	if s.Metrics.TokensRead(err == nil); err != nil {
		s.log.Error("cannot use the tokens file; the old tokens stay", "error", err)
		return
	}
	s.Tokens.Replace(&fresh.tokens)
	s.log.Info("the tokens file was read again")
}

// addStoredToken sees to it that the API is never without a token.
func (a *access) addStoredToken(config Config) error {
	if config.Token != "" || config.TokensFile != "" {
		return nil
	}
	file := filepath.Join(config.DataDir, tokenFile)
	token, err := tokens.Stored(file)
	if err == nil {
		err = a.tokens.AddAdmin(token)
	}
	if err != nil {
		return fmt.Errorf("cannot use %s (delete it to get a new token): %w", file, err)
	}
	config.Log.Info("the API token is in a file", "file", file)
	return nil
}

// checkWatched keeps the service's secrets away from where a dropped manifest could name them.
func checkWatched(config Config) error {
	if config.Watch == "" {
		return nil
	}
	if _, err := os.ReadDir(config.Watch); err != nil {
		return err
	}
	for _, secret := range []string{config.DataDir, config.TokensFile, config.TLSKey} {
		inside, err := filepath.Rel(realPath(config.Watch), realPath(secret))
		if secret != "" && err == nil && filepath.IsLocal(inside) {
			return fmt.Errorf("%s is inside the watched directory, "+
				"where any dropped manifest could read it: move one of them", secret)
		}
	}
	return nil
}

func checkVarFiles(files []string) error {
	var errs []error
	for _, file := range files {
		_, err := os.Stat(file)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// realPath follows the links in as much of a path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func (a *access) listen(config Config) (listener net.Listener, url string, err error) {
	if listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, "", fmt.Errorf("%w: choose another address with --listen", err)
	}
	address := listener.Addr().(*net.TCPAddr)
	if a.tls != nil {
		return tls.NewListener(listener, a.tls), "https://" + address.String(), nil
	}
	if !address.IP.IsLoopback() {
		config.Log.Warn("tokens and manifests cross the network unencrypted: " +
			"give --tls-cert and --tls-key, or put a proxy in front")
	}
	return listener, "http://" + address.String(), nil
}
