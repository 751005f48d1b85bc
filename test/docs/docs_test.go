// Package docs tests what users read: the pages, the examples, the help, the
// manual pages and the completions.
package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// eachPage runs check on the text of every Markdown page.
func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(testkit.Root(), pattern))
		for _, path := range paths {
			t.Run(strings.TrimPrefix(path, testkit.Root()+"/"), func(t *testing.T) {
				t.Parallel()
				check(t, path, readFile(t, path))
			})
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// step is one "$ command" of a console block, with the output shown below it.
type step struct {
	line          int
	command, want string
}

func consoleSteps(t *testing.T, page string) (steps []step) {
	inBlock, inCommand := false, false
	for i, line := range strings.Split(page, "\n") {
		command, isCommand := strings.CutPrefix(line, "$ ")
		switch {
		case !inBlock:
			inBlock = line == "```console"
			continue
		case line == "```":
			inBlock, inCommand = false, false
			continue
		case inCommand:
			steps[len(steps)-1].command += line + "\n"
		case isCommand:
			steps = append(steps, step{line: i + 1, command: command + "\n"})
		case len(steps) == 0:
			t.Fatalf("line %d: a console block must start with \"$ \"", i+1)
		default:
			steps[len(steps)-1].want += line + "\n"
			continue
		}
		// A command goes on for as long as bash would ask for more.
		command = steps[len(steps)-1].command
		inCommand = strings.HasSuffix(line, `\`) || testkit.Run(t, "", command, "bash", "-n").Stderr != ""
	}
	return steps
}

var blanksAtLineEnd = regexp.MustCompile(`(?m)[ \t]+$`)

// shows reports whether got is what a page shows. There, "..." stands for any
// text, and blanks at the end of a line cannot be seen.
func shows(want, got string) bool {
	tidy := func(text string) string { return strings.TrimRight(blanksAtLineEnd.ReplaceAllString(text, ""), "\n") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(tidy(want)), `\.\.\.`, ".*")
	return regexp.MustCompile(`(?s)\A` + pattern + `\z`).MatchString(tidy(got))
}

// TestConsoleBlocks types each page's commands into one shell, in a folder that
// holds only links to the checkout's bin, examples and scripts. A command may
// fail only if the page shows that, by 2>&1 or by going on to look at $?.
func TestConsoleBlocks(t *testing.T) {
	testkit.Need(t, "bash", "python3")
	eachPage(t, func(t *testing.T, _, page string) {
		steps := consoleSteps(t, page)
		work, home := t.TempDir(), t.TempDir()
		for _, name := range []string{"bin", "examples", "scripts"} {
			if err := os.Symlink(filepath.Join(testkit.Root(), name), filepath.Join(work, name)); err != nil {
				t.Fatal(err)
			}
		}
		script := "results=$HOME last=0\n"
		for i, s := range steps {
			script += fmt.Sprintf(`(exit $last); { %s} >"$results/%d.out" 2>"$results/%[2]d.err"; last=$?; echo $last >"$results/%[2]d.status"`+"\n", s.command, i)
		}
		testkit.Output(t, work, "", "env", "-u", "PIPEMR_FS_ROOT", "-u", "XDG_DATA_HOME", "HOME="+home, "bash", "-c", script)
		for i, s := range steps {
			result := func(kind string) string { return readFile(t, fmt.Sprintf("%s/%d.%s", home, i, kind)) }
			mayFail := strings.Contains(s.command, "2>&1") || i+1 < len(steps) && strings.Contains(steps[i+1].command, "$?")
			if result("status") != "0\n" && !mayFail || !shows(s.want, result("out")) {
				t.Fatalf("line %d: %sstatus %sstdout:\n%sthe page shows:\n%sstderr:\n%s",
					s.line, s.command, result("status"), result("out"), s.want, result("err"))
			}
		}
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`)
	eachPage(t, func(t *testing.T, path, page string) {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Error(err)
			}
		}
	})
}
