package api

import "time"

// WithClientTimeout shortens the limits on slow clients.
func (c Config) WithClientTimeout(clientTimeout time.Duration) Config {
	c.clientTimeout = clientTimeout
	return c
}
