//go:build live

package pvesim_test

import (
	"os"
	"testing"
)

func TestContract(t *testing.T) { runContract(t, os.Getenv) }
