package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFailuresPanicsAndSkipsAreShownAndPassesAreNot(t *testing.T) {
	const events = `{"Action":"build-output","Output":"a.go:1: undefined: x\n"}
{"Action":"output","Package":"p","Test":"TestGood","Output":"    a_test.go:1: chatter\n"}
{"Action":"pass","Package":"p","Test":"TestGood"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"=== RUN   TestBad\n"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"    a_test.go:2: got 1\n"}
{"Action":"fail","Package":"p","Test":"TestBad"}
{"Action":"output","Package":"p","Test":"TestRead","Output":"    a_test.go:3: 7z is not installed\n"}
{"Action":"output","Package":"p","Test":"TestRead","Output":"--- SKIP: TestRead (0.00s)\n"}
{"Action":"skip","Package":"p","Test":"TestRead"}
{"Action":"output","Package":"p","Test":"TestSlow","Output":"panic: test timed out\n"}
{"Action":"output","Package":"p","Output":"FAIL\tp\t1s\n"}
`
	const want = "a.go:1: undefined: x\n    a_test.go:2: got 1\nFAIL\tp\t1s\n" +
		"--- UNFINISHED: TestSlow in p\npanic: test timed out\n" +
		"skipped 1 in p: 7z is not installed\n1 passed, 2 failed, 1 skipped\n"
	var got strings.Builder
	if err := report(&got, strings.NewReader(events), false); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}
