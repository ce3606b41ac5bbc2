package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"
)

func newHealth() *cobra.Command {
	var insecure bool
	cmd := &cobra.Command{
		Use:   "health URL",
		Short: "Ask a seedd server whether it is well, for a container's health check",
		Long:  "Health succeeds if the URL answers 200 within five seconds. It sends no token, and uses no proxy.",
		Example: `  seedd health http://127.0.0.1:8080/healthz
  seedd health --insecure https://127.0.0.1:8443/readyz`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			address, err := url.Parse(args[0])
			if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
				return inputError("that is not an HTTP URL", "give one such as http://127.0.0.1:8080/healthz")
			}
			if address.Scheme == "http" {
				warnIdle(cmd, "health of an http URL", "insecure")
			}
			request := (&http.Request{Method: http.MethodGet, URL: address, Close: true}).WithContext(cmd.Context())
			client := http.Client{
				Timeout:   5 * time.Second,
				Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure}},
			}
			answer, err := client.Do(request)
			if err != nil {
				return err
			}
			defer answer.Body.Close()
			if answer.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answered %d %s",
					address.Redacted(), answer.StatusCode, http.StatusText(answer.StatusCode))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&insecure, "insecure", false, "accept any certificate")
	return cmd
}
