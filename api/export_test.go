package api

import "time"

// WithPatience shortens the limits on slow clients.
func (c Config) WithPatience(patience time.Duration) Config {
	c.patience = patience
	return c
}
