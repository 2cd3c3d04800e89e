package server

import "testing"

func TestOnlyAnExplicitHostLeavesLoopback(t *testing.T) {
	for given, want := range map[string]string{
		"9400": "127.0.0.1:9400", ":9400": "127.0.0.1:9400", "[]:9400": "127.0.0.1:9400", "0": "127.0.0.1:0",
		"0.0.0.0:9400": "0.0.0.0:9400", "[::]:9400": "[::]:9400", "localhost:1": "localhost:1",
		"localhost": "", ":": "", "0.0.0.0": "", "65536": "", "http://localhost:9400": "",
	} {
		if got, err := withHost(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q and %v, not %q", given, got, err, want)
		}
	}
}
