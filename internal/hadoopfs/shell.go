package hadoopfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"pipemr/internal/scratch"
)

// The statuses of "hadoop fs".
const (
	statusFailed = 1
	statusUsage  = 255
)

// Shell runs the subcommands of "hadoop fs", with Hadoop's columns and messages.
type Shell struct {
	FS             *FS // must have a root
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// subcommand is one row of the table that both parses and documents them.
type subcommand struct {
	name     string
	flags    string // as in "-f -t=N"; those that run never asks for have no meaning here
	operands string
	min, max int
	run      func(*call, []string)
}

const many = 1 << 30

var subcommands = []subcommand{
	{"cat", "-ignoreCrc", "PATH...", 1, many, (*call).cat},
	{"checksum", "", "PATH...", 1, many, (*call).checksum},
	{"copyFromLocal", "-f -p -l -d -t=N", "LOCAL... [PATH]", 1, many, (*call).put},
	{"copyToLocal", "-f -p -crc -ignoreCrc -t=N", "PATH... [LOCAL]", 1, many, (*call).get},
	{"cp", "-f -p -d -t=N", "PATH... PATH", 2, many, (*call).cp},
	{"du", "-s -h -v -x", "[PATH...]", 0, many, (*call).du},
	{"expunge", "-immediate", "", 0, 0, func(*call, []string) {}}, // there is no trash
	{"get", "-f -p -crc -ignoreCrc -t=N", "PATH... [LOCAL]", 1, many, (*call).get},
	{"getmerge", "-nl -skip-empty-file", "PATH... LOCAL", 2, many, (*call).getmerge},
	{"ls", "-C -d -h -R -t -S -r", "[PATH...]", 0, many, (*call).ls},
	{"mkdir", "-p", "PATH...", 1, many, (*call).mkdir},
	{"mv", "", "PATH... PATH", 2, many, (*call).mv},
	{"put", "-f -p -l -d -t=N", "LOCAL... [PATH]", 1, many, (*call).put},
	{"rm", "-f -r -R -skipTrash -safely", "PATH...", 1, many, (*call).rm},
	{"rmdir", "--ignore-fail-on-non-empty", "PATH...", 1, many, (*call).rmdir},
	{"rmr", "-f -skipTrash", "PATH...", 1, many, (*call).rmr},
	{"tail", "", "PATH", 1, 1, (*call).tail},
	{"test", "-d -e -f -s -z -r -w", "PATH", 1, 1, (*call).test},
	{"text", "-ignoreCrc", "PATH...", 1, many, (*call).text},
	{"touchz", "", "PATH...", 1, many, (*call).touchz},
}

func (s subcommand) usage() string {
	words := []string{"-" + s.name}
	for flag := range strings.FieldsSeq(s.flags) {
		words = append(words, "["+strings.Replace(flag, "=", " ", 1)+"]")
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + s.operands)
}

// Usage lists the subcommands, one on each indented line.
func Usage() string {
	lines := make([]string, len(subcommands))
	for i, sub := range subcommands {
		lines[i] = "  " + sub.usage()
	}
	return strings.Join(lines, "\n")
}

// call is one run of a subcommand. As in Hadoop, trouble with one path is
// reported at once, and the others are still tried.
type call struct {
	Shell
	subcommand
	given  map[string]bool
	status int
}

// Run runs the words that follow "hadoop fs" and returns the exit status. It has
// then written every message.
func (s Shell) Run(args []string) int {
	args, err := skipGenericOptions(args)
	if err != nil {
		fmt.Fprintf(s.Stderr, "fs: %v\n", err)
		return statusUsage
	}
	usage := "Usage: hadoop fs SUBCOMMAND, which is one of\n" + Usage() + "\n"
	if len(args) == 0 {
		fmt.Fprint(s.Stderr, usage)
		return statusUsage
	} else if slices.Contains([]string{"-help", "-usage", "--help", "-h"}, args[0]) {
		fmt.Fprint(s.Stdout, usage)
		return 0
	}
	i := slices.IndexFunc(subcommands, func(sub subcommand) bool { return "-"+sub.name == args[0] })
	if i < 0 {
		fmt.Fprintf(s.Stderr, "%s: Unknown command; pipemr's hadoop does not have it. The files are ordinary ones, in %s\n%s",
			args[0], s.FS.Root(), usage)
		return statusUsage
	}
	c := &call{Shell: s, subcommand: subcommands[i], given: map[string]bool{}}
	if operands, err := c.parse(args[1:]); err != nil {
		c.misuse(err)
	} else {
		c.run(c, operands)
	}
	return c.status
}

// skipGenericOptions drops the settings before the subcommand, which tune an HDFS
// that is not there. It refuses one that would move plain paths out of the root.
func skipGenericOptions(args []string) ([]string, error) {
	for len(args) > 0 {
		var setting string
		switch option := args[0]; {
		case len(args) > 1 && option == "-fs":
			setting, args = "fs.defaultFS="+args[1], args[2:]
		case len(args) > 1 && (option == "-D" || option == "-conf"):
			setting, args = args[1], args[2:]
		case strings.HasPrefix(option, "-D"):
			setting, args = option[2:], args[1:]
		default:
			return args, nil
		}
		name, value, _ := strings.Cut(setting, "=")
		if (name == "fs.defaultFS" || name == "fs.default.name") && !strings.HasPrefix(value, "hdfs:") {
			return nil, fmt.Errorf("the default file system cannot be %s; name a real path with file:///PATH", value)
		}
	}
	return args, nil
}

func (c *call) parse(args []string) (operands []string, err error) {
	known := strings.Fields(c.flags)
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag := args[0]
		if args = args[1:]; flag == "--" {
			break
		} else if slices.Contains(known, flag+"=N") && len(args) > 0 {
			args = args[1:]
		} else if !slices.Contains(known, flag) {
			return nil, errors.New("Illegal option " + flag) //nolint:staticcheck // Hadoop's words
		}
		c.given[flag] = true
	}
	if len(args) < c.min {
		return nil, fmt.Errorf("Not enough arguments: expected %d but got %d", c.min, len(args)) //nolint:staticcheck // Hadoop's words
	} else if len(args) > c.max {
		return nil, fmt.Errorf("Too many arguments: expected %d but got %d", c.max, len(args)) //nolint:staticcheck // Hadoop's words
	}
	return args, nil
}

func (c *call) misuse(err error) {
	fmt.Fprintf(c.Stderr, "-%s: %v\nUsage: hadoop fs %s\n", c.name, err, c.usage())
	c.status = statusUsage
}

// stdoutClosed is the status of a shell's child that dies of SIGPIPE.
const stdoutClosed = 128 + int(syscall.SIGPIPE)

// ok reports err, if there is one.
func (c *call) ok(err error) bool {
	switch {
	case err == nil:
		return true
	case errors.Is(err, syscall.EPIPE):
		c.status = stdoutClosed
	case c.status != stdoutClosed:
		fmt.Fprintf(c.Stderr, "%s: %v\n", c.name, err)
		c.status = statusFailed
	}
	return false
}

func (c *call) printf(format string, args ...any) {
	if _, err := fmt.Fprintf(c.Stdout, format, args...); err != nil {
		c.ok(fmt.Errorf("write standard output: %w", scratch.Cause(err)))
	}
}

// matches expands a pattern that must match something.
func (c *call) matches(pattern string) ([]Path, error) {
	found, err := c.FS.match(pattern, true)
	if err == nil && len(found) == 0 {
		err = pathError{pattern, syscall.ENOENT}
	}
	return found, err
}

// each visits what the patterns match, and reports the errors.
func (c *call) each(patterns []string, visit func(entry) error) {
	for _, pattern := range patterns {
		found, err := c.matches(pattern)
		c.ok(err)
		for _, p := range found {
			e, err := p.stat()
			if c.ok(err) && c.status != stdoutClosed {
				c.ok(visit(e))
			}
		}
	}
}

// pathError is a message in Hadoop's form, which scripts and mrjob match.
type pathError struct {
	name  string
	cause error
}

func (e pathError) Unwrap() error { return e.cause }

func (e pathError) Error() string {
	text := e.cause.Error()
	switch {
	case errors.Is(e.cause, syscall.ENOTDIR):
		text = "Is not a directory"
	case errors.Is(e.cause, syscall.ENOTEMPTY):
		text = "Directory is not empty"
	}
	return fmt.Sprintf("`%s': %c%s", e.name, unicode.ToUpper(rune(text[0])), text[1:])
}

// blame names p as the place of err, unless that is nil.
func (p Path) blame(err error) error {
	if err == nil {
		return nil
	}
	return pathError{p.String(), scratch.Cause(err)}
}

// entry is a path that exists, with its links followed.
type entry struct {
	Path
	fs.FileInfo
}

func (p Path) stat() (entry, error) {
	if err := p.confined(); err != nil {
		return entry{}, err
	}
	info, err := os.Stat(p.Real())
	return entry{p, info}, p.blame(err)
}

func (p Path) child(name string) Path {
	p.name = path.Join(p.name, name)
	return p
}

// children lists a folder by name, and reports the entries that it leaves out.
func (c *call) children(folder entry) []entry {
	listed, err := os.ReadDir(folder.Real())
	c.ok(folder.blame(err))
	var entries []entry
	for _, item := range listed {
		e, err := folder.child(item.Name()).stat()
		if errors.Is(err, fs.ErrNotExist) && item.Type() != fs.ModeSymlink {
			continue // removed since, as the files of a running job are
		}
		if err == nil && item.Type() == fs.ModeSymlink && e.IsDir() && within(folder.Real(), e.Real()) {
			err = e.blame(syscall.ELOOP)
		}
		if c.ok(err) {
			entries = append(entries, e)
		}
	}
	return entries
}
