// Package pack stores one map task's output: all its partitions in one file of
// checksummed blocks, with an index by partition. A pack can also be read as a
// stream, and packs written one after another are read as one. A pack that is cut
// or damaged is always an error. docs/formats.md gives the layout.
package pack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"pipemr/internal/record"
)

const (
	magic   = "PMRPACK"
	version = 1

	labelSize   = 24
	headerSize  = 20
	entrySize   = 32
	extentSize  = 12
	endOfBlocks = 1<<32 - 1 // as a block's partition
)

var (
	order = binary.BigEndian

	errNotPack = errors.New("not a pack, or one that is cut short; packs are written by pipesplit --pack")
	errDamaged = errors.New("the pack is damaged: a checksum differs")
	errCut     = errors.New("the pack is cut short")
)

// checksum is CRC-32 of the parts in turn.
func checksum(parts ...[]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum
}

// label opens a pack, and closes it too, so that the index is found from the end.
type label struct {
	framing    record.Framing
	partitions int
	size       int64 // of the whole pack; 0 in the opening label
}

// MaxPartitions is the most that a pack can hold.
const MaxPartitions = 1<<24 - 1

func (l label) encode() []byte {
	b := append([]byte(magic), version)
	b = order.AppendUint32(b, uint32(l.framing)<<24|uint32(l.partitions))
	b = order.AppendUint64(b, uint64(l.size))
	return order.AppendUint32(b, checksum(b))
}

func decodeLabel(b []byte) (label, error) {
	switch {
	case string(b[:len(magic)]) != magic:
		return label{}, errNotPack
	case b[7] != version:
		return label{}, fmt.Errorf("the pack has format version %d, and this pipemr reads version %d", b[7], version)
	case checksum(b[:20]) != order.Uint32(b[20:]) || record.Framing(b[8]) > record.Pairs:
		return label{}, errDamaged
	}
	return label{record.Framing(b[8]), int(order.Uint32(b[8:]) & MaxPartitions), int64(order.Uint64(b[12:]))}, nil
}

func (l label) check(part int) error {
	if part < 0 || part >= l.partitions {
		return fmt.Errorf("no partition %d: the pack has partitions 0 to %d", part, l.partitions-1)
	}
	return nil
}

// header precedes a block's data and repeat counts. After the last block comes one
// whose partition is endOfBlocks and whose records are the number of blocks.
type header struct {
	part, records, dataSize, repeatsSize uint32
}

func (h header) encode(payload ...[]byte) []byte {
	b := make([]byte, 0, headerSize)
	for _, field := range []uint32{h.part, h.records, h.dataSize, h.repeatsSize} {
		b = order.AppendUint32(b, field)
	}
	return order.AppendUint32(b, checksum(append(payload, b)...))
}

func decodeHeader(b []byte) header {
	return header{order.Uint32(b), order.Uint32(b[4:]), order.Uint32(b[8:]), order.Uint32(b[12:])}
}

func (h header) payloadSize() int { return int(h.dataSize) + int(h.repeatsSize) }

// decodeBlock checks a payload against its encoded header.
func decodeBlock(head, payload []byte, framing record.Framing, at record.Position) (record.Block, error) {
	h := decodeHeader(head)
	if len(payload) != h.payloadSize() || checksum(payload, head[:16]) != order.Uint32(head[16:]) {
		return record.Block{}, fmt.Errorf("%v: %w", at, errDamaged)
	}
	block := record.Block{Data: payload[:h.dataSize], Framing: framing, Records: int(h.records), Start: at}
	if repeats := payload[h.dataSize:]; len(repeats) > 0 {
		block.Repeats = make([]uint32, len(repeats)/4)
		for i := range block.Repeats {
			block.Repeats[i] = order.Uint32(repeats[4*i:])
		}
	}
	return block, nil
}
