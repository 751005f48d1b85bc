package pack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"pipemr/internal/eof"
	"pipemr/internal/record"
)

// stream yields one partition from packs that arrive one after another.
type stream struct {
	in     *bufio.Reader
	at     record.Position
	part   int
	label  label
	start  int64 // of the present pack
	inPack bool
	blocks uint32
}

func newStream(r io.Reader, name string, part int) *stream {
	return &stream{in: bufio.NewReader(r), at: record.Position{Name: name}, part: part}
}

func (s *stream) Next(buf []byte) (record.Block, error) {
	for {
		if !s.inPack {
			// No bytes at all are what a failed upstream leaves, not an empty pack.
			if _, err := s.in.Peek(1); eof.Clean(err) && s.at.Offset > 0 {
				return record.Block{}, io.EOF
			}
			if err := s.openPack(); err != nil {
				return record.Block{}, s.describe(err)
			}
		}
		at := s.at
		head, err := s.read(nil, headerSize)
		if err != nil {
			return record.Block{}, s.describe(err)
		}
		h := decodeHeader(head)
		if buf, err = s.read(buf, h.payloadSize()); err != nil {
			return record.Block{}, s.describe(err)
		}
		block, err := decodeBlock(head, buf, s.label.framing, at)
		if err != nil {
			return block, err
		}
		if h.part == endOfBlocks {
			if err := s.closePack(h.records); err != nil {
				return record.Block{}, s.describe(err)
			}
		} else if s.blocks++; int(h.part) == s.part {
			return block, nil
		}
	}
}

func (s *stream) openPack() (err error) {
	s.start, s.inPack, s.blocks = s.at.Offset, true, 0
	if s.label, err = s.readLabel(); err != nil {
		return err
	}
	return s.label.check(s.part)
}

func (s *stream) closePack(blocks uint32) error {
	s.inPack = false
	skipped, err := s.in.Discard(int(s.blocks)*extentSize + s.label.partitions*entrySize)
	if s.at.Offset += int64(skipped); err != nil {
		return err
	}
	closing, err := s.readLabel()
	if err == nil && (blocks != s.blocks || closing.size != s.at.Offset-s.start) {
		return errDamaged
	}
	return err
}

func (s *stream) readLabel() (label, error) {
	encoded, err := s.read(nil, labelSize)
	if err != nil {
		return label{}, err
	}
	return decodeLabel(encoded)
}

// read allocates as the bytes arrive, since a damaged header may claim any size.
func (s *stream) read(buf []byte, size int) ([]byte, error) {
	received := bytes.NewBuffer(buf[:0])
	received.Grow(min(size, 2*record.BlockSize) + bytes.MinRead)
	n, err := io.CopyN(received, s.in, int64(size))
	s.at.Offset += n
	return received.Bytes(), err
}

func (s *stream) describe(err error) error { return fmt.Errorf("%v: %w", s.at, cutShort(err)) }

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return errCut
	}
	return err
}
