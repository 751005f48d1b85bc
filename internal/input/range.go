package input

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"pipemr/internal/eof"
)

// Range is a part of a file. Offsets count the bytes after unpacking.
//
// As text, START:LENGTH is a range under Hadoop's rule: it owns each record that
// starts after START and not after START+LENGTH, and the first record if START
// is 0. So a file may be cut anywhere. START..END is exact: those very bytes.
type Range struct {
	Start, Length int64
	Exact         bool
}

func (r Range) end() int64 { return r.Start + r.Length }

func (r Range) String() string {
	if r.Exact {
		return fmt.Sprintf("%d..%d", r.Start, r.end())
	}
	return fmt.Sprintf("%d:%d", r.Start, r.Length)
}

// UnmarshalText reads the form that String writes.
func (r *Range) UnmarshalText(text []byte) error {
	left, right, exact := strings.Cut(string(text), "..")
	if !exact {
		left, right, _ = strings.Cut(left, ":")
	}
	start, startErr := strconv.ParseUint(left, 10, 62)
	length, lengthErr := strconv.ParseUint(right, 10, 62)
	if *r = (Range{int64(start), int64(length), exact}); exact {
		r.Length -= r.Start
	}
	if startErr != nil || lengthErr != nil || r.Length < 0 {
		return fmt.Errorf("invalid range %q: write START:LENGTH or START..END, in bytes", text)
	}
	return nil
}

// lineEnds finds where the records of a text end.
type lineEnds struct {
	mark   []byte // LF, or a delimiter
	loneCR bool   // CR and CRLF end a line too
}

// findable reports whether marks can be found from any offset. One that can
// overlap itself, as two LFs do, must be matched from the start of the file.
func (l lineEnds) findable() bool {
	for n := 1; n < len(l.mark); n++ {
		if bytes.HasPrefix(l.mark, l.mark[n:]) {
			return false
		}
	}
	return true
}

// slack is how far before an offset a mark that ends after it can start.
func (l lineEnds) slack() int64 { return int64(len(l.mark) - 1) }

// next looks at what r holds. It returns how many bytes belong to the current
// record, and whether they end it.
func (l lineEnds) next(r *bufio.Reader) (n int, ended bool, err error) {
	// Two bytes tell a CR from a CRLF.
	need := len(l.mark)
	if l.loneCR {
		need = 2
	}
	window, err := r.Peek(max(need, r.Buffered()))
	atEnd := eof.Clean(err)
	if len(window) == 0 || err != nil && !atEnd {
		return 0, false, err
	}
	i := bytes.Index(window, l.mark)
	if l.loneCR {
		if i = bytes.IndexAny(window, "\r\n"); bytes.HasPrefix(window[max(i, 0):], []byte("\r\n")) {
			return i + 2, true, nil
		}
	}
	switch {
	case i >= 0 && (i+need <= len(window) || atEnd):
		return i + len(l.mark), true, nil
	case atEnd:
		return len(window), false, nil
	}
	return len(window) - need + 1, false, nil
}

// skip drops the rest of the current record, but gives up past limit bytes.
func (l lineEnds) skip(r *bufio.Reader, limit int64) (skipped int64, err error) {
	for ended := false; !ended && skipped <= limit; {
		var n int
		if n, ended, err = l.next(r); err != nil {
			return skipped, err
		}
		_, _ = r.Discard(n) // they are buffered
		skipped += int64(n)
	}
	return skipped, nil
}

// clip returns the bytes of the records that part owns, or nil if it owns none, and
// the offset of the first. The stream is at offset at.
func (l lineEnds) clip(stream *bufio.Reader, at int64, part Range) (io.Reader, int64, error) {
	first := part.Start
	if !part.Exact {
		first = max(0, first-l.slack())
	}
	first = max(first, at) // a byte order mark is already gone
	_, err := stream.Discard(int(first - at))
	if err == nil && !part.Exact && part.Start > 0 {
		var skipped int64
		skipped, err = l.skip(stream, part.end()-first)
		first += skipped
	}
	if err == nil {
		_, err = stream.Peek(1)
	}
	switch {
	case eof.Clean(err) || first > part.end() && part.Start > 0:
		return nil, first, nil
	case err != nil:
		return nil, 0, err
	case part.Exact:
		return io.LimitReader(stream, part.end()-first), first, nil
	}
	return io.MultiReader(io.LimitReader(stream, part.end()-l.slack()-first), &restOfRecord{ends: l, stream: stream}), first, nil
}

// restOfRecord reads up to and including the next line end.
type restOfRecord struct {
	ends   lineEnds
	stream *bufio.Reader
	left   int // buffered bytes that are known to belong
	ended  bool
}

func (r *restOfRecord) Read(p []byte) (n int, err error) {
	if r.left == 0 {
		if r.ended {
			return 0, io.EOF
		}
		if r.left, r.ended, err = r.ends.next(r.stream); err != nil {
			return 0, err
		}
	}
	n, err = r.stream.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, err
}
