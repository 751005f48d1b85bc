// Package child is the one bridge to a user's program. It finds the program,
// starts it in a process group of its own, feeds it, reads its output and its
// stderr, and ends the whole group when the work is over or this process dies.
package child

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"pipemr/internal/record"
	"pipemr/internal/scratch"
	"pipemr/internal/shell"
)

// The statuses that a shell gives a command that it cannot start.
const (
	statusCannotRun = 126
	statusNotFound  = 127
)

// defaultPath is searched when PATH is not set, as under env -i.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// StartError says why a command cannot be started.
type StartError struct {
	Name   string
	Reason string
	Status int // 126 or 127, as a shell would give
}

func (e *StartError) Error() string { return shell.Quote(e.Name) + ": " + e.Reason }

// ExitStatus is the status that a filter ends with.
func (e *StartError) ExitStatus() int { return e.Status }

// Command is a program that has been found, and its arguments.
type Command struct {
	Path string
	Args []string // with the program's name first
}

// Resolve finds argv[0] as a shell would, and checks that it can be run. The
// error is a *StartError.
func Resolve(argv []string) (Command, error) { return Setup{}.Resolve(argv) }

// Resolve is the function Resolve as a process with this folder and PATH would do it.
func (s Setup) Resolve(argv []string) (Command, error) {
	name := argv[0]
	path, found := s.locate(name), true
	if !strings.Contains(name, "/") {
		path, found = s.search(name)
	}
	if !found {
		return Command{}, &StartError{name, "command not found" + notFoundHint(name), statusNotFound}
	}
	if err := runnable(path); err != nil {
		return Command{}, startError(name, err)
	}
	if reason, status := s.checkInterpreter(path); reason != "" {
		return Command{}, &StartError{name, reason, status}
	}
	return Command{Path: path, Args: argv}, nil
}

func (s Setup) locate(path string) string {
	if s.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return s.Dir + "/" + path
}

// search returns the first runnable file called name on PATH, or else the first
// that is not runnable. exec.LookPath cannot tell that from none at all.
func (s Setup) search(name string) (path string, found bool) {
	list, ok := os.LookupEnv("PATH")
	if !ok {
		list = defaultPath
	}
	for _, entry := range s.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			list = value
		}
	}
	for dir := range strings.SplitSeq(list, ":") {
		if dir == "" {
			dir = "."
		}
		candidate := s.locate(dir + "/" + name)
		if runnable(candidate) == nil {
			return candidate, true
		} else if !found && isFile(candidate) {
			path, found = candidate, true
		}
	}
	return path, found
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func runnable(path string) error {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if info.IsDir() {
		return syscall.EISDIR
	}
	return unix.Access(path, unix.X_OK)
}

func notFoundHint(name string) string {
	switch {
	case isFile(name):
		return "; for the file in this folder, write " + shell.Quote("./"+name)
	case strings.ContainsAny(name, " |<>;"):
		return "; the command is run without a shell, so give its words apart, or use sh -c"
	}
	return ""
}

func startError(name string, err error) *StartError {
	cause := scratch.Cause(err)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return &StartError{name, "command not found: " + cause.Error(), statusNotFound}
	case errors.Is(err, syscall.EACCES):
		return &StartError{name, "not executable (permission denied); use chmod +x, or name its interpreter before it", statusCannotRun}
	}
	return &StartError{name, "cannot be run: " + cause.Error(), statusCannotRun}
}

// head is the start of a file: as much as the kernel looks at for a #! line.
func head(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil // a program may be executable yet unreadable
	}
	defer file.Close()
	buf := make([]byte, 256)
	n, _ := file.Read(buf)
	return buf[:n]
}

// checkInterpreter says what is wrong with a script's #! line. The kernel would
// only report that the script itself does not exist.
func (s Setup) checkInterpreter(path string) (reason string, status int) {
	line, _, _ := bytes.Cut(head(path), []byte("\n"))
	if bytes.HasPrefix(line, []byte(record.MarkUTF8+"#!")) {
		return "a byte order mark hides its #! line; save it as UTF-8 without the mark", statusCannotRun
	}
	rest, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(rest)
	switch {
	case !isScript || len(words) == 0:
		return "", 0
	case strings.HasSuffix(rest, "\r"):
		return "its #! line ends in CRLF; convert it with dos2unix, or name its interpreter before it", statusCannotRun
	case !isFile(words[0]):
		return missingInterpreter(words[0]), statusNotFound
	case filepath.Base(words[0]) == "env" && len(words) == 2 && !strings.ContainsAny(words[1], "/=") && words[1][0] != '-':
		if _, found := s.search(words[1]); !found {
			return missingInterpreter(words[1]), statusNotFound
		}
	}
	return "", 0
}

func missingInterpreter(name string) string {
	return fmt.Sprintf("its interpreter %s is not installed; install it or change the #! line", shell.Quote(name))
}
