package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func eachCommand(t *testing.T, check func(t *testing.T, name string)) {
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(), "bin", "[a-z]*"))
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			check(t, filepath.Base(path))
		})
	}
}

// generated writes a command's --help=form into a new folder, under fileName.
func generated(t *testing.T, name, form, fileName string) string {
	path := filepath.Join(t.TempDir(), fileName)
	if err := os.WriteFile(path, []byte(testkit.Output(t, "", "", name, "--help="+form)), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// quietly is the output of a program that must succeed without a word on stderr.
func quietly(t *testing.T, argv ...string) string {
	t.Helper()
	result := testkit.Run(t, t.TempDir(), "", argv...)
	if result.Status != 0 || result.Stderr != "" {
		t.Fatalf("%s: status %d\n%s", argv[0], result.Status, result.Stderr)
	}
	return result.Stdout
}

func TestHelpAndVersion(t *testing.T) {
	eachCommand(t, func(t *testing.T, name string) {
		help := quietly(t, name, "--help")
		text, examples, _ := strings.Cut(help, "\nExamples:\n")
		if !strings.HasPrefix(text, "Usage: "+name+" ") || !strings.Contains(examples, name) {
			t.Errorf("the help must start with the usage and end with examples:\n%s", help)
		}
		for line := range strings.Lines(text) {
			if len(line) > 81 && strings.Contains(strings.TrimSpace(line), " ") {
				t.Errorf("wider than 80 columns: %s", line)
			}
		}
		if !strings.Contains(help, "--human-numeric-sort") && quietly(t, name, "-h") != help {
			t.Error("-h differs from --help")
		}
		if version := quietly(t, name, "--version"); !regexp.MustCompile(`^` + name + ` \(pipemr\) \d\S*\n$`).MatchString(version) {
			t.Errorf("--version gives %q", version)
		}
	})
}

func TestManualPagesRender(t *testing.T) {
	testkit.Need(t, "man", "groff")
	eachCommand(t, func(t *testing.T, name string) {
		page := quietly(t, "env", "MANWIDTH=80", "LC_ALL=C.UTF-8", "man", "--warnings=w", "-l", generated(t, name, "man", name+".1"))
		for _, heading := range []string{"NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "EXAMPLES"} {
			if !regexp.MustCompile(`\n` + heading + `\n +\S`).MatchString(page) {
				t.Errorf("no %s section", heading)
			}
		}
		// Examples must be fit to paste, with their quotes, hyphens and backslashes.
		_, examples, _ := strings.Cut(quietly(t, name, "--help"), "\nExamples:\n")
		for line := range strings.Lines(examples) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && !strings.Contains(page, line) {
				t.Errorf("the page lacks the example line %s", line)
			}
		}
	})
}

// zshTab types a line and a Tab at a real zsh, and prints what the terminal shows.
const zshTab = `zmodload zsh/zpty
zpty z zsh -f
zpty -w z "fpath=(${(q)1} \$fpath); autoload compinit; compinit -D -u"
zpty -w z "$2 --versio"$'\t\C-aecho \C-e typed-$((6*7))'
zpty -r z screen '*typed-42*'
print -r -- "$screen"`

func TestShellsComplete(t *testing.T) {
	testkit.Need(t, "bash", "zsh", "fish")
	eachCommand(t, func(t *testing.T, name string) {
		for shell, offered := range map[string]string{
			"bash": quietly(t, "bash", "-c", `. "$1"; set -- $(complete -p "$2"); COMP_WORDS=("$6" --versio) COMP_CWORD=1
				"$5" "$6" --versio "$6"; echo "${COMPREPLY[@]}"`, "bash", generated(t, name, "bash", name), name),
			"zsh": quietly(t, "env", "EDITOR=emacs", "VISUAL=emacs", "TERM=xterm", "zsh", "-fc", zshTab, "zsh",
				filepath.Dir(generated(t, name, "zsh", "_"+name)), name),
			"fish": quietly(t, "fish", "--no-config", "-c", `source $argv[1]; complete -C "$argv[2] --versio"`,
				generated(t, name, "fish", name+".fish"), name),
		} {
			if !strings.Contains(offered, "--version") {
				t.Errorf("%s does not complete --version:\n%s", shell, offered)
			}
		}
	})
}
