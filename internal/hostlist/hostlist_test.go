package hostlist

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"a b\tc#d\r\n\r\ne,f\rg": "[a b c e f g]",
		"n[08-10] n[9-10,1]":     "[n08 n09 n10 n9 n10 n1]",
		"me@r[1-2]n[1-2]:22":     "[me@r1n1:22 me@r1n2:22 me@r2n1:22 me@r2n2:22]",
		"[::1]:22,::1":           "[[::1]:22 ::1]",
	} {
		if hosts, err := Parse("list", text); err != nil || fmt.Sprint(hosts) != want {
			t.Errorf("%q: %v, %v", text, hosts, err)
		}
	}
}

func TestParts(t *testing.T) {
	for _, want := range []Host{{"me@corp@h:22", "me@corp", "h", "22"}, {"[::1]:22", "", "::1", "22"}, {"[::1]", "", "::1", ""}, {"fe80::1%eth0", "", "fe80::1%eth0", ""}} {
		if got, err := ParseHost(want.Label); got != want || err != nil {
			t.Errorf("%#v, %v", got, err)
		}
	}
}

func TestNamesThatCouldBeSyntaxAreRefused(t *testing.T) {
	for _, word := range []string{"-oProxyCommand=x", "-l@h", "a/b", "ssh://a", "..", "$(x)", "a;b", "h:0", "h:x", "@h", "n[2-1]", "n[1-", "n[a-b]", "n[1-999999999]", "n[1-999][1-999]", "\xff"} {
		if _, err := Parse("list", "ok\n"+word); err == nil || !strings.HasPrefix(err.Error(), "list:2: ") {
			t.Errorf("%q: %v", word, err)
		}
	}
}

func TestExclude(t *testing.T) {
	hosts, _ := Parse("", "a me@a:2 b:1 b:2 c")
	unwanted, _ := Parse("", "a b:2 me@c")
	if got := fmt.Sprint(Exclude(hosts, unwanted)); got != "[b:1 c]" {
		t.Error(got)
	}
}
