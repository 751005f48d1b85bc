package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"pipemr/internal/record"
	"pipemr/internal/shell"
)

// Escape joins arguments as Hadoop's slaves.sh does: a backslash goes before each
// space, and all else is left for the remote shell to interpret.
func Escape(args []string) string {
	escaped := make([]string, len(args))
	for i, arg := range args {
		escaped[i] = strings.ReplaceAll(arg, " ", `\ `)
	}
	return strings.Join(escaped, " ")
}

// Sh is the command line that runs a script of ours, whatever the login shell.
func Sh(script string, args ...string) string {
	return "exec " + shell.Join(append([]string{"sh", "-c", withoutComments(script), "sh"}, args...)...)
}

// Script is a user's script, of any size, which is sent as it is.
type Script struct {
	text        []byte
	interpreter string // as shell words
}

// NewScript prepares text to be run by what its #! line names, or else by the
// login shell.
func NewScript(text []byte) (Script, error) {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if bytes.HasSuffix(first, []byte("\r")) {
		return Script{}, errors.New("its lines end in CRLF, which a shell takes for part of each command; save it with LF")
	} else if bytes.HasPrefix(first, []byte(record.MarkUTF8)) {
		return Script{}, errors.New("it starts with a byte order mark; save it without one")
	}
	script := Script{text, `"${SHELL:-sh}"`}
	// Naming the interpreter also works where TMPDIR is mounted noexec.
	if line, ok := bytes.CutPrefix(first, []byte("#!")); ok && len(bytes.TrimSpace(line)) > 0 {
		words := []string{strings.TrimSpace(string(line))}
		if blank := strings.IndexAny(words[0], " \t"); blank >= 0 {
			words = []string{words[0][:blank], strings.TrimSpace(words[0][blank:])}
		}
		script.interpreter = shell.Join(words...)
	}
	return script, nil
}

// Command runs the script with NAME=VALUE variables, arguments and input.
func (s Script) Command(variables, args []string, stdin io.Reader) Command {
	// The script comes first on the input. Only dd is sure not to read past it.
	input, receive := io.Reader(bytes.NewReader(s.text)), "cat"
	if stdin != nil {
		input, receive = io.MultiReader(input, stdin), fmt.Sprintf("dd bs=1 count=%d 2>/dev/null", len(s.text))
	}
	run := fmt.Sprintf(`file=$(mktemp "${TMPDIR:-/tmp}/slaves.XXXXXXXX") || exit; trap 'rm -f "$file"' EXIT; trap 'exit 143' HUP TERM PIPE; `+
		`%s >"$file"; [ $(wc -c <"$file") -eq %d ] || { echo "the script could not be saved in $file" >&2; exit 2; }; env %s %s "$file" "$@"`,
		receive, len(s.text), shell.Join(variables...), s.interpreter)
	return Command{Line: Sh(run, args...), Stdin: input}
}
