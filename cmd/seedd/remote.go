package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"seedd/internal/service/remote"
)

func (s *session) registerServer(cmd *cobra.Command) {
	s.server = cmd.Flags().String("server", "",
		"work through the seedd server at `URL`, with SEEDD_API_TOKEN (also SEEDD_SERVER)")
	for _, local := range []string{"sim", "scenario", "parallel"} {
		cmd.MarkFlagsMutuallyExclusive("server", local)
	}
}

// serverURL is empty for a local run. --sim promises to touch nothing real, so it wins over the environment.
func (s *session) serverURL() string {
	if s.server == nil || s.sim || s.scenario != "" {
		return ""
	}
	return cmp.Or(*s.server, os.Getenv("SEEDD_SERVER"))
}

func (s *session) dial(cmd *cobra.Command) (_ *remote.Client, release func(), err error) {
	if flag := cmd.Flags().Lookup("parallel"); flag != nil && !flag.Hidden { // or else that was said already
		warnIdle(cmd, "a run through SEEDD_SERVER", "parallel")
	}
	var ca []byte
	if file := os.Getenv("SEEDD_CA_FILE"); file != "" {
		if ca, err = readLimited(file); err != nil {
			return nil, nil, unreadable("SEEDD_CA_FILE", file, err)
		}
	}
	client, err := remote.New(s.serverURL(), os.Getenv("SEEDD_API_TOKEN"), ca)
	if err != nil {
		return nil, nil, err
	}
	client.Log = s.logger(cmd)
	return client, client.Close, nil
}
