package filter

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"pipemr/internal/compress"
	"pipemr/internal/pipe"
	"pipemr/internal/progress"
	"pipemr/internal/scratch"
)

// Output is the flag that names a filter's output file.
type Output struct {
	Path string `name:"output" short:"o" placeholder:"FILE" help:"Write to FILE, which appears only when whole, may be an input, and is compressed if its extension says so."`
}

// Sink is a filter's open output. It does not buffer.
type Sink struct {
	io.Writer
	file   *scratch.File  // nil for standard output
	packer io.WriteCloser // nil unless it compresses
}

// Create opens the output: standard output if there is no path, or "-".
func (o *Output) Create() (*Sink, error) {
	if o.Path == "" || o.Path == "-" {
		pipe.Enlarge(os.Stdout)
		return &Sink{Writer: stdout{terminal: term.IsTerminal(1)}}, nil
	}
	file, err := scratch.CreateFile(o.Path)
	if err != nil {
		return nil, err
	}
	sink := &Sink{Writer: file, file: file}
	if codec := compress.ForPath(o.Path); codec != nil {
		sink.packer = codec.NewWriter(file)
		sink.Writer = sink.packer
	}
	return sink, nil
}

// Commit ends the output and makes a file appear.
func (s *Sink) Commit() error {
	if s.packer != nil {
		if err := s.packer.Close(); err != nil {
			return err
		}
	}
	if s.file == nil {
		return nil
	}
	return s.file.Commit()
}

// Discard drops a file that was not committed. It is safe to defer.
func (s *Sink) Discard() {
	if s.file != nil {
		s.file.Discard()
	}
}

type stdout struct{ terminal bool }

func (s stdout) Write(p []byte) (int, error) {
	if s.terminal {
		progress.End()
	}
	n, err := os.Stdout.Write(p)
	if err != nil {
		err = fmt.Errorf("write stdout: %w", scratch.Cause(err))
	}
	return n, err
}
