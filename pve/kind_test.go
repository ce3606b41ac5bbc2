package pve

import "testing"

func TestEveryKindSaysWhetherItPasses(t *testing.T) {
	for kind := range numKinds {
		if _, stated := passes[kind]; !stated {
			t.Errorf("kind %d has no entry", kind)
		}
	}
}
