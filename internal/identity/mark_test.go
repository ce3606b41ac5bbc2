package identity_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"seedd/internal/identity"
)

func TestTheStoredFormsNeverChange(t *testing.T) {
	m := identity.Mark{
		Stack: "shop", Name: "web-1", VMID: 412007, State: identity.Ready, Template: "debian-12", Files: "9f2c",
		Seed: "cephfs:iso/seedd_shop_web-1_0f3a9c51d27be840.iso", Tags: []string{"a", "b"},
	}
	m, notes := m.WithTTL(90*time.Minute, time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)).WithText("", "The shop")
	for got, want := range map[string]string{
		m.Above(notes): "<!-- seedd v=1 stack=shop name=web-1 vmid=412007 state=ready template=debian-12 files=9f2c " +
			"seed=cephfs:iso/seedd_shop_web-1_0f3a9c51d27be840.iso expires=2030-01-02T04:34:05Z ttl=1h30m0s " +
			"tags=a,b text=1:5db831d1 -->\nThe shop",
		identity.StagingName("shop", "web-1"): "web-1.shop.seedd-new",
		identity.StackTag("shop"):             "seedd-shop",
	} {
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := identity.DefaultVMID("shop", "web-1"); got != 619574 {
		t.Errorf("the derived id is %d", got)
	}
}

func TestOnlyAWholeFirstLineIsAMark(t *testing.T) {
	const line = "<!-- seedd v=1 stack=shop name=web vmid=100 state=new -->"
	for description, want := range map[string]error{
		line:               nil,
		line + "\r\nnotes": nil,
		strings.Replace(line, "state", "unknown=field state", 1): nil,
		strings.Replace(line, "v=1", "v=2", 1):                   identity.ErrNewer,
		strings.Replace(line, "vmid=100 ", "", 1):                identity.ErrNone,
		strings.Replace(line, "=new", "=odd", 1):                 identity.ErrNone,
		"notes\n" + line:                                         identity.ErrNone,
		line + " and more":                                       identity.ErrNone,
		"":                                                       identity.ErrNone,
	} {
		if _, _, err := identity.ParseMark(description); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", description, err, want)
		}
	}
}

func TestAnyValueSurvivesTheMark(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := identity.Mark{
			Stack: "s", Name: "n", VMID: 100, State: identity.New,
			Template: rapid.String().Draw(t, "template") + " -->\n%41",
		}
		got, notes, err := identity.ParseMark(want.Above("notes"))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || notes != "notes" || err != nil {
			t.Fatalf("notes %q, error %v: %s", notes, err, diff)
		}
	})
}

func TestTheManifestsTextIsReplacedAndNobodysElse(t *testing.T) {
	m, _ := identity.Mark{}.WithText("", "one\ntwo")
	for _, test := range []struct{ have, text, want string }{
		{"above\none\ntwo\nbelow", "new", "above\nnew\nbelow"},
		{"one\ntwo\nbelow", "", "below"},
		{"one\ntwo, edited", "new", "new\none\ntwo, edited"},
		{"one\ntwo, edited", "one\ntwo\n", "one\ntwo, edited"},
	} {
		if _, got := m.WithText(test.have, test.text); got != test.want {
			t.Errorf("%q with %q: got %q, want %q", test.have, test.text, got, test.want)
		}
	}
}
