package glob

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func makeFiles(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o666); err != nil {
			t.Skip("this file system refuses the name:", err)
		}
	}
}

func TestExpand(t *testing.T) {
	makeFiles(t, "a1", "a2", "a-", "b1", ".h", "d/x", "d/e/y", "f/x", "s*r", "é")
	if err := syscall.Mkfifo("pipe", 0o666); err != nil {
		t.Fatal(err)
	}
	for pattern, want := range map[string]string{
		"a?":             "a- a1 a2",
		"?":              "d f é",
		"*h":             ".h",
		"[a-b]1":         "a1 b1",
		"[!a]1":          "b1",
		"[^b]1":          "a1",
		"a[2-]":          "a- a2",
		"a[!-]":          "a1 a2",
		"{b1,a{2,1},a1}": "a1 a2 b1",
		"{d/e,f}/*":      "d/e/y f/x",
		"*/x":            "d/x f/x",
		"*/*":            "d/e d/x f/x",
		"*/":             "d/ f/",
		"./d/../a1":      "./d/../a1",
		`s\*r`:           "s*r",
		"a1{,x}":         "a1",
		"missing":        "",
		"a1/x":           "",
		"":               "",
	} {
		got, err := Expand(pattern)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %s", pattern, got, err, want)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	makeFiles(t)
	for _, pattern := range []string{"{a,b", "a[b", "missing/[]", strings.Repeat("{a,b}", 40)} {
		if _, err := Expand(pattern); err == nil || !strings.Contains(err.Error(), pattern) {
			t.Errorf("Expand(%q): error %v", pattern, err)
		}
	}
}

// escape returns the pattern that matches exactly name. SplitList leaves it whole.
func escape(name string) string {
	var pattern strings.Builder
	for _, c := range []byte(name) {
		if strings.IndexByte(metaBytes+"]},", c) >= 0 {
			pattern.WriteByte('\\')
		}
		pattern.WriteByte(c)
	}
	return pattern.String()
}

func TestEscapedPatternMatchesOnlyTheName(t *testing.T) {
	names := []string{`a[1]`, `a1`, `{x,y}`, `x`, `b\*`, "\xd6\xd0?", "\xd6\xd0\xce"}
	makeFiles(t, names...)
	for _, name := range names {
		for _, pattern := range []string{escape(name), escape(name) + "*"} {
			got, err := Expand(pattern)
			if err != nil || !slices.Equal(got, []string{name}) || len(SplitList(pattern)) != 1 {
				t.Errorf("Expand(%q) = %q, %v", pattern, got, err)
			}
		}
	}
}

func TestSplitList(t *testing.T) {
	got := SplitList(`a,{b,{c,d}}/e,f\,g,h}`)
	if want := []string{"a", "{b,{c,d}}/e", `f\,g`, "h}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
