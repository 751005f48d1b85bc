package fanout

import (
	"bytes"
	"io"

	"pipemr/internal/scratch"
)

// spoolMemory is how much of a spool stays in memory.
const spoolMemory = 256 << 10

// spool holds output until its time comes: the start in memory, the rest in a
// temporary file.
type spool struct {
	start []byte
	rest  *scratch.Spill
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.rest == nil && len(s.start)+len(p) <= spoolMemory {
		s.start = append(s.start, p...)
		return len(p), nil
	}
	if s.rest == nil {
		s.rest, err = scratch.NewSpill("")
	}
	if err == nil {
		n, err = s.rest.Write(p)
	}
	if err != nil {
		err = localError{err}
	}
	return n, err
}

func (s *spool) reader() io.Reader {
	if s.rest == nil {
		return bytes.NewReader(s.start)
	}
	return io.MultiReader(bytes.NewReader(s.start), s.rest.Reader())
}

func (s *spool) discard() {
	if s.rest != nil {
		s.rest.Close()
	}
	*s = spool{}
}
