package seqfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"pipemr/internal/eof"
	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/window"
	"pipemr/internal/writable"
)

// ReadOptions say how to read a file.
type ReadOptions struct {
	Name      string // for messages
	MaxRecord int    // 0 means record.DefaultMax
	// Opaque lets the key's and the value's class be one that package writable does
	// not know. Its serialized form is then the payload, as Bytes.
	Opaque [2]bool
}

// Reader is a record.Source of the pairs in a file.
type Reader struct {
	Header

	name   string
	limit  int
	opaque [2]bool // which classes are in fact unknown
	sync   []byte
	in     *window.Window
	end    int64 // the first sync entry at or past it belongs to another range
	inErr  error // what follows the batches that were started
	ahead  int   // how many batches to keep at work
	queue  []*batch
	spare  []*batch
	record int64 // the number of the next one, or 0 if unknown
}

// NewReader reads the header of the file in stream.
func NewReader(stream io.Reader, options ReadOptions) (*Reader, error) {
	r := &Reader{name: options.Name, limit: cmp.Or(options.MaxRecord, record.DefaultMax),
		in: window.New(stream, 0), end: math.MaxInt64, ahead: 1, record: 1}
	classes, header, sync, err := readHeader(r.in)
	if err != nil {
		return nil, r.locate(0, err)
	}
	r.Header, r.sync = header, sync
	for i, kind := range []*writable.Kind{&r.Key, &r.Value} {
		var known bool
		if *kind, known = writable.ByClass(classes[i]); known {
			continue
		} else if !options.Opaque[i] {
			return nil, fmt.Errorf("%s: the class %.200q is not supported; read its serialized bytes with the format seq,%s=bytes",
				r.name, classes[i], [...]string{"key", "value"}[i])
		}
		*kind, r.opaque[i] = writable.Bytes, true
	}
	if r.Mode != None {
		r.ahead = min(limits.CPUs(), 8) + 1
	}
	return r, nil
}

// NewRangeReader reads the sections of file that start in the given range; the
// first section starts at byte 0. So ranges that tile a file yield each record once.
func NewRangeReader(file io.ReaderAt, start, length int64, options ReadOptions) (*Reader, error) {
	r, err := NewReader(io.NewSectionReader(file, 0, math.MaxInt64), options)
	if err != nil {
		return nil, err
	}
	r.end = start + min(length, math.MaxInt64-start)
	switch {
	case length == 0:
		r.inErr = io.EOF
	case start > 0:
		start = max(start, r.in.Offset)
		r.in, r.record = window.New(io.NewSectionReader(file, start, math.MaxInt64-start), start), 0
		r.inErr = r.seekSync()
	}
	return r, nil
}

func (r *Reader) seekSync() error {
	for r.in.Offset < r.end {
		if err := r.in.Need(syncSize); err != nil {
			return err
		}
		if i := bytes.Index(r.in.Bytes(), r.sync); i >= 0 {
			r.in.Skip(i)
			return nil
		}
		r.in.Skip(len(r.in.Bytes()) - syncSize + 1)
	}
	return io.EOF
}

// Next implements record.Source.
func (r *Reader) Next(buf []byte) (record.Block, error) {
	for {
		for r.inErr == nil && len(r.queue) < r.ahead {
			r.startBatch()
		}
		if len(r.queue) == 0 {
			return record.Block{}, r.locate(r.in.Offset, r.inErr)
		}
		b := r.queue[0]
		block, err := r.finish(b, buf)
		if err != nil || block.Records > 0 {
			return block, err
		}
		r.queue, r.spare = append(r.queue[:0], r.queue[1:]...), append(r.spare, b)
	}
}

func (r *Reader) startBatch() {
	var b *batch
	if last := len(r.spare) - 1; last >= 0 {
		b, r.spare = r.spare[last], r.spare[:last]
	} else {
		b = newBatch(r)
	}
	var size int
	if size, r.inErr = r.frame(); size == 0 {
		r.spare = append(r.spare, b)
		return
	}
	b.load(r.in.Bytes()[:size], r.in.Offset)
	r.in.Skip(size)
	r.queue = append(r.queue, b)
}

// finish yields the next records of b, or none when it is used up.
func (r *Reader) finish(b *batch, buf []byte) (record.Block, error) {
	data, records, offset := b.next(buf[:0])
	if records == 0 {
		return record.Block{}, r.locate(b.offset, b.err)
	}
	start := r.position(offset)
	if r.record > 0 {
		r.record += int64(records)
	}
	return record.Block{Data: data, Framing: record.Pairs, Records: records, Start: start, Decoded: true}, nil
}

// OffsetOf tells where the file stores record n, counted from 0, of the block that
// Next has just returned, which starts at start. The records of a compressed block
// all have its offset.
func (r *Reader) OffsetOf(start int64, n int) int64 {
	if r.Mode == Block {
		return start
	}
	b := r.queue[0]
	for range n {
		start += int64(storedLen(b.whole[start-b.start:]))
	}
	return start
}

func (r *Reader) position(offset int64) record.Position {
	return record.Position{Name: r.name, Offset: offset, Record: r.record, Binary: true}
}

// locate adds the place to a fault of the file. Other errors pass.
func (r *Reader) locate(offset int64, err error) error {
	if errors.Is(err, errTooLong) {
		return record.TooLong(r.position(offset), r.limit)
	}
	if _, ok := errors.AsType[corruption](err); !ok {
		return err
	} else if r.sync == nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return fmt.Errorf("%v: %w", r.position(offset), err)
}

// blockLimit bounds a block, which holds more than its longest record.
func (r *Reader) blockLimit() int { return r.limit + record.DefaultMax }

// frame passes sync entries, and measures the block or the run of whole records
// that then starts the window. It returns a size or an error.
func (r *Reader) frame() (size int, err error) {
	synced := false
	for {
		if err := r.in.Need(1); err != nil {
			if synced && r.Mode == Block {
				err = cutShort(err, "block")
			}
			return 0, err
		}
		// No length starts with this byte, but a block's count may follow only a sync entry.
		if r.in.Bytes()[0] != syncEscape[0] {
			break
		}
		if err := r.in.Need(syncSize); err != nil {
			return 0, cutShort(err, "sync mark")
		} else if !bytes.HasPrefix(r.in.Bytes(), r.sync) {
			return 0, corruptf("wrong sync mark, or a negative length")
		} else if r.in.Offset >= r.end {
			return 0, io.EOF
		}
		r.in.Skip(syncSize)
		synced = true
	}
	if r.Mode != Block {
		return r.frameRecords()
	} else if !synced {
		return 0, corruptf("a block lacks its sync mark")
	}
	c := cursor{in: r.in, limit: r.blockLimit()}
	c.vint()
	for range blockBuffers {
		c.text()
	}
	if c.err != nil {
		return 0, cutShort(c.err, "block")
	}
	return c.at, nil
}

func (r *Reader) frameRecords() (size int, err error) {
	// A payload is stored with its lengths, and may grow when packed.
	c := cursor{in: r.in, limit: r.limit + r.limit/4 + 1024}
	length := c.int32()
	c.int32()
	if c.take(length); c.err != nil {
		return 0, cutShort(c.err, "record")
	}
	size = c.at
	for data := r.in.Bytes(); size < record.BlockSize && size+recordHead <= len(data); {
		next := storedLen(data[size:])
		if next > len(data)-size {
			break // as does a sync entry, which reads as a great length
		}
		size += next
	}
	return size, nil
}

func cutShort(err error, inside string) error {
	if eof.Clean(err) {
		return corruptf("the file ends inside a %s", inside)
	}
	return err
}
