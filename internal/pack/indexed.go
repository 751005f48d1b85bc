package pack

import (
	"fmt"
	"io"
	"slices"

	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// Indexed is a pack that can be read in any order. Its partitions may be read concurrently.
type Indexed struct {
	file io.ReaderAt
	name string
	label
}

// NewIndexed opens the pack that fills the first size bytes of file.
func NewIndexed(file io.ReaderAt, size int64, name string) (*Indexed, error) {
	p := &Indexed{file: file, name: name}
	if size < 2*labelSize {
		return nil, fmt.Errorf("%s: %w", name, errNotPack)
	}
	closing, err := p.read(nil, size-labelSize, labelSize)
	if err != nil {
		return nil, err
	}
	if p.label, err = decodeLabel(closing); err == nil && p.size != size {
		err = errNoIndex
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

func (p *Indexed) read(buf []byte, offset int64, size int) ([]byte, error) {
	buf = slices.Grow(buf[:0], size)[:size]
	if _, err := p.file.ReadAt(buf, offset); err != nil {
		return nil, fmt.Errorf("%s: byte %d: %w", p.name, offset, cutShort(err))
	}
	return buf, nil
}

// entry reads one partition's line of the index.
func (p *Indexed) entry(part int) ([]byte, error) {
	if err := p.check(part); err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	entry, err := p.read(nil, p.size-labelSize-int64(p.partitions-part)*entrySize, entrySize)
	if err == nil && checksum(entry[:28]) != order.Uint32(entry[28:]) {
		err = fmt.Errorf("%s: index: %w", p.name, errDamaged)
	}
	return entry, err
}

// Partitions gives the size of each partition.
func (p *Indexed) Partitions() ([]stats.Partition, error) {
	sizes := make([]stats.Partition, p.partitions)
	for part := range sizes {
		entry, err := p.entry(part)
		if err != nil {
			return nil, err
		}
		sizes[part] = stats.Partition{Records: int64(order.Uint64(entry[12:])), Bytes: int64(order.Uint64(entry[20:]))}
	}
	return sizes, nil
}

// Part yields a partition's blocks, with their Repeats.
func (p *Indexed) Part(part int) (record.Source, error) {
	entry, err := p.entry(part)
	if err != nil {
		return nil, err
	}
	extents, err := p.read(nil, int64(order.Uint64(entry)), int(order.Uint32(entry[8:]))*extentSize)
	if err != nil {
		return nil, err
	}
	var (
		head []byte
		end  int64 // of the previous block
	)
	return record.SourceFunc(func(buf []byte) (_ record.Block, err error) {
		if len(extents) == 0 {
			return record.Block{}, io.EOF
		}
		at := record.Position{Name: p.name, Offset: int64(order.Uint64(extents))}
		size := int(order.Uint32(extents[8:]))
		extents = extents[extentSize:]
		// Extents need no checksum. Their number has one, and only the right ones lead to
		// that many sound blocks of this partition in ascending order.
		if head, err = p.read(head, at.Offset, headerSize); err != nil {
			return record.Block{}, err
		}
		if h := decodeHeader(head); at.Offset < end || int(h.part) != part || h.payloadSize() != size {
			return record.Block{}, fmt.Errorf("%v: %w", at, errDamaged)
		}
		end = at.Offset + int64(size)
		if buf, err = p.read(buf, at.Offset+headerSize, size); err != nil {
			return record.Block{}, err
		}
		return decodeBlock(head, buf, p.framing, at)
	}), nil
}
