package fanout

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"pipemr/internal/eof"
	"pipemr/internal/record"
	"pipemr/internal/remote"
	"pipemr/internal/scratch"
)

// Output presents what commands print.
type Output interface {
	// Open is called once for each place, counted from 0, in any order.
	Open(place int, host string) Sink
	// Flush is called when all the sinks are closed.
	Flush() error
}

// Sink takes the streams of one command, and then its result.
type Sink struct {
	Stdout, Stderr remote.Consumer
	Close          func(result error) error
}

// Prefixed writes the lines of both streams as they come, each after "HOST: ".
func Prefixed(w *Stream) Output { return prefixed{w} }

type prefixed struct{ w *Stream }

func (p prefixed) Open(_ int, host string) Sink {
	lines := prefixLines(p.w, host+": ")
	return Sink{lines, lines, func(error) error { return nil }}
}

func (prefixed) Flush() error { return nil }

// prefixLines writes only whole lines, and ends the last one.
func prefixLines(w *Stream, prefix string) remote.Consumer {
	return func(r io.Reader) error {
		// Most streams are empty or short, and there may be thousands.
		lines := record.NewReader(r, record.Lines, record.Position{Name: "output", Record: 1}, 0)
		in, out := make([]byte, 0, 4<<10), []byte(nil)
		for {
			block, err := lines.Next(in)
			if eof.Clean(err) {
				return nil
			} else if err != nil {
				return err
			}
			out = out[:0]
			for line := range bytes.Lines(block.Data) {
				out = append(append(out, prefix...), line...)
			}
			if _, err := w.Write(out); err != nil {
				return err
			}
			if in = block.Data; len(in) > cap(in)/2 && cap(in) < record.BlockSize {
				in = make([]byte, 0, record.BlockSize)
			}
		}
	}
}

// Files saves each host's standard output as dir/HOST if its command succeeds.
func Files(dir string, stderr *Stream) (Output, error) {
	return files{dir, stderr}, os.MkdirAll(dir, 0o777)
}

type files struct {
	dir    string
	stderr *Stream
}

func (f files) Open(_ int, host string) Sink {
	var file *scratch.File
	return Sink{
		Stdout: func(r io.Reader) (err error) {
			if file, err = scratch.CreateFile(filepath.Join(f.dir, host)); err != nil {
				return err
			}
			return remote.Into(file)(r)
		},
		Stderr: prefixLines(f.stderr, host+": "),
		Close: func(result error) error {
			if file != nil && result == nil {
				return file.Commit()
			} else if file != nil {
				file.Discard()
			}
			return nil
		},
	}
}

func (files) Flush() error { return nil }
