package format

import (
	"errors"
	"fmt"
	"io"

	"pipemr/internal/eof"
	"pipemr/internal/record"
	"pipemr/internal/window"
)

// A cutter finds the records of a stream that is not already framed as blocks are.
type cutter interface {
	// cut looks at the start of data, which is at offset and, if last, is all that
	// is left. It uses some bytes, which may or may not be a record, or none, to
	// see the same and more at the next call.
	cut(data []byte, offset int64, last bool) (used int, isRecord bool, err error)
	// appendRecord frames the record just found.
	appendRecord(dst []byte) []byte
}

var errTooLong = errors.New("record is too long")

// decoded is the record.Source of a cutter.
type decoded struct {
	in      *window.Window
	cutter  cutter
	framing record.Framing
	limit   int
	next    record.Position
	// lines, if the cutter reads any, tells when a line that is no record has ended: it has a number too.
	lines *lineCutter
	last  bool
	err   error // held until the records before it are out
}

func (d *decoded) Next(buf []byte) (record.Block, error) {
	if cap(buf) == 0 {
		buf = make([]byte, 0, record.BlockSize)
	}
	block := record.Block{Data: buf[:0], Framing: d.framing, Decoded: true}
	const full = record.BlockSize * 7 / 8 // ending a little short spares most buffers from growing
	typed, _ := d.cutter.(*typedCutter)
	for d.err == nil && len(block.Data) < full {
		d.next.Offset = d.in.Offset
		used, isRecord, err := d.cutter.cut(d.in.Bytes(), d.in.Offset, d.last)
		switch {
		case err != nil:
			d.err = d.locate(err)
		case isRecord:
			if block.Records++; block.Records == 1 {
				block.Start = d.next
			}
			block.Data = d.cutter.appendRecord(block.Data)
			if d.pass(used, 1); typed != nil {
				var more int
				block.Data, used, more = typed.appendFlat(block.Data, d.in.Bytes(), full)
				block.Records += more
				d.pass(used, more)
			}
		case used > 0 && (d.lines == nil || d.lines.skipping):
			d.pass(used, 0)
		case used > 0:
			if d.pass(used, 1); block.Records > 0 {
				return block, nil // its records are numbered without gaps
			}
		case block.Records > 0:
			return block, nil
		case d.last:
			d.err = io.EOF
		default:
			if err := d.in.Grow(); eof.Clean(err) {
				d.last = true
			} else {
				d.err = err
			}
		}
	}
	if block.Records == 0 {
		return record.Block{}, d.err
	}
	return block, nil
}

func (d *decoded) pass(size, records int) {
	d.in.Skip(size)
	if d.next.Record > 0 {
		d.next.Record += int64(records)
	}
}

func (d *decoded) locate(err error) error {
	if errors.Is(err, errTooLong) {
		return record.TooLong(d.next, d.limit)
	}
	return fmt.Errorf("%v: %w", d.next, err)
}
