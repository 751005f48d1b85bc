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

// Write gives fill the output, unbuffered: standard output if there is no path, or
// "-". A file appears only if fill succeeds.
func (o *Output) Write(fill func(io.Writer) error) error {
	if o.Path == "" || o.Path == "-" {
		pipe.Enlarge(os.Stdout)
		return fill(stdout{terminal: term.IsTerminal(1)})
	}
	return scratch.WriteFile(o.Path, func(file *scratch.File) error {
		codec := compress.ForPath(o.Path)
		if codec == nil {
			return fill(file)
		}
		packer := codec.NewWriter(file)
		if err := fill(packer); err != nil {
			return err
		}
		return packer.Close()
	})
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
