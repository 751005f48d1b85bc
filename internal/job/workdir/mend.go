package workdir

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"pipemr/internal/record"
)

// flaws are what keeps a file from running.
type flaws struct {
	locked bool // it lacks the execute bit
	dos    bool // it has CRLF line ends or a byte order mark
	bare   bool // it is text without a #! line, so sh runs it; that alone is no flaw
}

func (f flaws) ready() bool { return !f.locked && !f.dos }

// inspect looks at a file that is a command's program, or may be run by one.
func inspect(path string, isProgram bool) flaws {
	if !isRegular(path) {
		return flaws{}
	}
	file, err := os.Open(path)
	if err != nil {
		return flaws{} // whoever needs it will say so
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 4096))
	head, marked := bytes.CutPrefix(head, []byte(record.MarkUTF8))
	script := bytes.HasPrefix(head, []byte("#!"))
	if !isProgram && !script && !bytes.HasPrefix(head, []byte("\x7fELF")) {
		return flaws{}
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	text := bytes.IndexByte(head, 0) < 0
	return flaws{
		locked: unix.Access(path, unix.X_OK) != nil,
		dos:    text && (marked || bytes.HasSuffix(line, []byte("\r"))),
		bare:   text && !script,
	}
}

// mend makes our own copy of a file runnable. All of a CRLF script's lines are
// converted, since sh and awk would trip over the later ones too.
func mend(path string, isProgram bool) error {
	found := inspect(path, isProgram)
	if found.ready() {
		return nil
	}
	if err := os.Chmod(path, 0o755); err != nil || !found.dos {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte(record.MarkUTF8)), []byte("\r\n"), []byte("\n"))
	return os.WriteFile(path, text, 0o755)
}

// RunsUnderSh reports whether a command's program is a script without a #! line.
func (f *Files) RunsUnderSh(program string) bool {
	source, inArchive := f.Source(program)
	return !inArchive && inspect(source, true).bare
}
