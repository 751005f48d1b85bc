package input

import (
	"bufio"
	"io"
	"math"
	"os"

	"pipemr/internal/compress"
	"pipemr/internal/eof"
	"pipemr/internal/format"
	"pipemr/internal/record"
)

// Splittable reports whether a range of file can be read without reading all
// that comes before it.
func Splittable(file File, options Options) (bool, error) {
	_, findable := endsOf(options.Format)
	if !file.Regular || compress.ForPath(file.Path) != nil || !findable && options.Format.Name != format.Seq {
		return false, nil
	}
	if !options.Clean || options.Format.Name == format.Seq {
		return true, nil
	}
	opened, err := os.Open(file.Path)
	if err != nil {
		return false, openError(file.Path, err)
	}
	defer opened.Close()
	_, _, decoded, err := dropMark(named{opened, file.Path})
	return !decoded, err
}

// BySize cuts file into ranges of size bytes; the last may be longer by up to
// slack. A file that is small or not Splittable is one split without a Range.
func BySize(file File, options Options, size, slack int64) ([]Split, error) {
	whole := []Split{{File: file}}
	if file.Size-size <= slack {
		return whole, nil
	}
	if ok, err := Splittable(file, options); err != nil || !ok {
		return whole, err
	}
	var splits []Split
	for start := int64(0); start < file.Size; start += size {
		if file.Size-start-size <= slack {
			size = file.Size - start
		}
		splits = append(splits, Split{file, &Range{Start: start, Length: size}})
	}
	return splits, nil
}

// ByLines reads file and returns an exact range for each n of its lines; none if
// it is empty.
func ByLines(file File, options Options, n int) ([]Split, error) {
	ends, _ := endsOf(options.Format)
	r, err := openFile(file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	stream, offset, err := r.decode(file.Name(), options)
	if err != nil {
		return nil, err
	}
	var splits []Split
	var part *Range
	for lines, buffered := 0, bufio.NewReader(stream); ; lines++ {
		size, err := ends.skip(buffered, math.MaxInt64)
		if size > 0 {
			if lines == 0 {
				part = &Range{Exact: true}
			} else if lines%n == 0 {
				part = &Range{Start: offset, Exact: true}
			}
			if lines%n == 0 {
				splits = append(splits, Split{file, part})
			}
			offset += size
			part.Length = offset - part.Start
		}
		if eof.Clean(err) {
			return splits, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// Cutter cuts a Reader into splits as it is read, for input that cannot be read
// by ranges. Plain text gets the very splits that BySize gives it without slack.
type Cutter struct {
	reader *Reader
	size   int64
	group  int64 // a split ends only after a multiple of this many records,
	taken  int64 // counted here

	end     int64 // records that start after this offset are in a later split
	offset  int64 // of the next record
	started bool
	held    record.Block // read, but not yet handed out
	store   []byte
}

// NewCutter cuts r every size bytes, but only between groups of that many
// records. A header is a first record that belongs to no group.
func NewCutter(r *Reader, size int64, group int, header bool) *Cutter {
	c := &Cutter{reader: r, size: size, group: int64(group)}
	if header {
		c.taken = -1
	}
	return c
}

// Begin starts the next split and tells where that is. It returns io.EOF if no
// record is left. The split before must have been read to its end.
func (c *Cutter) Begin() (at record.Position, err error) {
	if c.held.Records == 0 {
		if c.held, err = c.reader.raw.Next(c.store); err != nil {
			return at, err
		}
		c.store = c.held.Data
	}
	if !c.started {
		c.started, c.offset = true, c.held.Start.Offset
		c.end = c.size
	} else {
		c.end = (c.offset + c.size - 1) / c.size * c.size
	}
	return c.held.Start, nil
}

// Next implements record.Source for the current split.
func (c *Cutter) Next(buf []byte) (block record.Block, err error) {
	if c.full() {
		return block, io.EOF
	}
	if c.held.Records > 0 {
		block, c.held = c.held, record.Block{}
		block.Data = append(buf[:0], block.Data...)
	} else if block, err = c.reader.raw.Next(buf); err != nil {
		return block, err
	}
	if c.offset+int64(len(block.Data)) <= c.end {
		c.offset += int64(len(block.Data))
		c.taken += int64(block.Records)
		return c.reader.cleaned(block), nil
	}
	size, records := 0, 0
	for ; records < block.Records && !c.full(); records++ {
		n := block.Framing.Len(block.Data[size:])
		size += n
		c.offset += int64(n)
		c.taken++
	}
	c.store = append(c.store[:0], block.Data[size:]...)
	c.held = record.Block{Data: c.store, Framing: block.Framing, Records: block.Records - records, Start: block.At(size)}
	block.Data, block.Records = block.Data[:size], records
	return c.reader.cleaned(block), nil
}

func (c *Cutter) full() bool { return c.offset > c.end && c.taken%c.group == 0 }
