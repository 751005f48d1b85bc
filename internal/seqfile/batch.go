package seqfile

import (
	"encoding/binary"
	"errors"

	"pipemr/internal/compress"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

const (
	recordHead   = 8 // the length of key and value, and that of the key
	blockBuffers = 4 // key lengths, keys, value lengths, values
	// maxYield bounds what one step makes of records that pack very well.
	maxYield = 4 << 20
)

// storedLen is the size of the record that starts data.
func storedLen(data []byte) int { return recordHead + int(binary.BigEndian.Uint32(data)) }

// batch turns one block, or a run of records, into pairs.
type batch struct {
	reader   *Reader // only its fields that never change
	unpacker *compress.Unpacker
	whole    []byte // as the file has it; a copy if the file is compressed
	start    int64  // of whole in the file
	stored   []byte // what is left to decode
	offset   int64  // of stored in the file
	err      error  // at offset

	// What is left of an unpacked block, which claims count records and has yielded done.
	keys, values column
	count, done  int64
	inBlock      bool

	ahead   chan struct{} // set while a goroutine fills the fields below
	pairs   []byte
	records int
	buffers [blockBuffers][]byte
}

func newBatch(r *Reader) *batch {
	b := &batch{reader: r}
	if r.Mode != None {
		b.unpacker = r.Codec.NewUnpacker()
	}
	return b
}

// load takes the bytes at offset. Compressed ones are copied, and decoded ahead.
func (b *batch) load(stored []byte, offset int64) {
	b.start, b.offset = offset, offset
	if b.unpacker == nil {
		b.whole, b.stored = stored, stored
		return
	}
	b.whole = append(b.whole[:0], stored...)
	b.stored, b.ahead = b.whole, make(chan struct{})
	go func() {
		b.pairs, b.records = b.decode(b.pairs[:0])
		close(b.ahead)
	}()
}

// next appends some pairs, and tells where the first one is stored.
func (b *batch) next(dst []byte) (pairs []byte, records int, offset int64) {
	if b.ahead != nil {
		<-b.ahead
		b.ahead = nil
		return append(dst, b.pairs...), b.records, b.start
	}
	offset = b.offset
	pairs, records = b.decode(dst)
	return pairs, records, offset
}

func (b *batch) decode(dst []byte) (pairs []byte, records int) {
	switch {
	case b.err != nil || len(b.stored) == 0 && !b.inBlock:
		return dst, 0
	case b.reader.Mode == Block:
		return b.decodeBlock(dst)
	}
	for ; len(b.stored) > 0 && len(dst) < maxYield; records++ {
		size := storedLen(b.stored)
		keyEnd := recordHead + int(binary.BigEndian.Uint32(b.stored[4:]))
		if keyEnd > size {
			b.err = corruptf("the key's length, %d, does not fit its record", int32(keyEnd-recordHead))
			break
		}
		value := b.stored[keyEnd:size]
		if b.unpacker != nil {
			const lengthPrefix = 5
			if b.err = b.unpack(0, value, b.reader.limit+lengthPrefix); b.err != nil {
				break
			}
			value = b.buffers[0]
		}
		if dst, b.err = b.appendPair(dst, b.stored[recordHead:keyEnd], value); b.err != nil {
			break
		}
		b.stored, b.offset = b.stored[size:], b.offset+int64(size)
	}
	return dst, records
}

func (b *batch) unpack(buffer int, packed []byte, limit int) (err error) {
	b.buffers[buffer], err = b.unpacker.Append(b.buffers[buffer][:0], packed, limit)
	if errors.Is(err, compress.ErrTooLarge) {
		return errTooLong
	} else if err != nil {
		return corruption{err}
	}
	return nil
}

func (b *batch) unpackBlock() error {
	count, size := writable.ReadVInt(b.stored)
	stored, room := b.stored[size:], b.reader.blockLimit()
	b.stored = nil
	for i := range blockBuffers {
		length, size := writable.ReadVInt(stored)
		if err := b.unpack(i, stored[size:size+int(length)], room); err != nil {
			return err
		}
		stored, room = stored[size+int(length):], room-len(b.buffers[i])
	}
	b.keys, b.values = column{b.buffers[0], b.buffers[1]}, column{b.buffers[2], b.buffers[3]}
	b.count, b.done, b.inBlock = count, 0, true
	return nil
}

func (b *batch) decodeBlock(dst []byte) (pairs []byte, records int) {
	if !b.inBlock {
		if b.err = b.unpackBlock(); b.err != nil {
			return dst, 0
		}
	}
	keys, values, due := b.keys, b.values, b.count-b.done
	for ; int64(records) < due; records++ {
		if len(dst) >= maxYield {
			b.keys, b.values, b.done = keys, values, b.done+int64(records)
			return dst, records
		}
		key, hasKey := keys.next()
		value, hasValue := values.next()
		if !hasKey || !hasValue {
			break
		}
		if dst, b.err = b.appendPair(dst, key, value); b.err != nil {
			return dst, records
		}
	}
	if b.inBlock = false; int64(records) != due || !keys.empty() || !values.empty() {
		b.err = corruptf("the block does not hold the %d records that it claims", b.count)
	}
	return dst, records
}

// column is what is left of a block's keys or values.
type column struct{ lengths, data []byte }

func (c *column) next() (serialized []byte, ok bool) {
	length, size := writable.ReadVInt(c.lengths)
	if size == 0 || uint64(length) > uint64(len(c.data)) {
		return nil, false
	}
	serialized, c.data, c.lengths = c.data[:length], c.data[length:], c.lengths[size:]
	return serialized, true
}

func (c *column) empty() bool { return len(c.lengths)+len(c.data) == 0 }

// appendPair returns dst unchanged with an error.
func (b *batch) appendPair(dst, key, value []byte) (_ []byte, err error) {
	r := b.reader
	if !r.opaque[0] {
		if key, err = r.Key.Payload(key); err != nil {
			return dst, corruptf("in the key, %w", err)
		}
	}
	if !r.opaque[1] {
		if value, err = r.Value.Payload(value); err != nil {
			return dst, corruptf("in the value, %w", err)
		}
	}
	if len(key)+len(value) > r.limit {
		return dst, errTooLong
	}
	return record.AppendPair(dst, key, value), nil
}
