package scratch

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
)

// spillPage is how many bytes share a checksum.
const spillPage = 16 << 10

// Spill is a TempFile that gives back what was appended to it, or an error: its
// length and checksums stay in memory. It may be read while it is written.
type Spill struct {
	file *TempFile

	mu   sync.RWMutex
	size int64
	sums []uint32
}

// NewSpill creates one in dir, or in TMPDIR if that is "".
func NewSpill(dir string) (*Spill, error) {
	file, err := NewTempFile(dir)
	if err != nil {
		return nil, err
	}
	return &Spill{file: file}, nil
}

// Write appends p.
func (s *Spill) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.file.Write(p)
	for p = p[:n]; len(p) > 0; {
		used := int(s.size % spillPage)
		if used == 0 {
			s.sums = append(s.sums, 0)
		}
		last, part := &s.sums[len(s.sums)-1], p[:min(len(p), spillPage-used)]
		*last = crc32.Update(*last, crc32.IEEETable, part)
		p, s.size = p[len(part):], s.size+int64(len(part))
	}
	return n, err
}

// Size is the number of bytes written.
func (s *Spill) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

// Reader reads what has been written so far, from the start.
func (s *Spill) Reader() io.Reader { return io.NewSectionReader(s, 0, s.Size()) }

// ReadAt implements io.ReaderAt.
func (s *Spill) ReadAt(p []byte, offset int64) (n int, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= s.size {
			return n, io.EOF
		}
		start, rest := at/spillPage*spillPage, p[n:]
		if whole := min(int64(len(rest))/spillPage*spillPage, s.size-at); start == at && whole > 0 {
			err = s.readPages(rest[:whole], start)
			n += int(whole)
		} else { // a page can be checked only as a whole
			page := make([]byte, min(spillPage, s.size-start))
			err = s.readPages(page, start)
			n += copy(rest, page[at-start:])
		}
		if err != nil {
			return 0, err
		}
	}
	return n, nil
}

func (s *Spill) readPages(pages []byte, offset int64) error {
	if _, err := s.file.ReadAt(pages, offset); err != nil {
		return s.file.Damaged(err)
	}
	for i := 0; i < len(pages); i += spillPage {
		if at := offset + int64(i); crc32.ChecksumIEEE(pages[i:min(i+spillPage, len(pages))]) != s.sums[at/spillPage] {
			return s.file.Damaged(fmt.Errorf("the checksum at byte %d differs", at))
		}
	}
	return nil
}

// Close removes the file.
func (s *Spill) Close() { _ = s.file.Close() }

// Damaged is the error for a file that has not given back what was written to it.
// It does not wrap cause, since an io.EOF here is no clean end.
func (t *TempFile) Damaged(cause error) error {
	what := Cause(cause).Error()
	if errors.Is(cause, io.EOF) {
		what = "it was cut short"
	}
	return fmt.Errorf("a temporary file in %s is damaged: %s; check that disk, or choose another folder with -T or TMPDIR", t.dir, what)
}
