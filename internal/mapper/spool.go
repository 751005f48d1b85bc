package mapper

import (
	"fmt"
	"io"
	"sync"

	"pipemr/internal/record"
	"pipemr/internal/scratch"
)

const chunkSize = 1 << 20

// store is the memory that all spools share, in chunks that are used again.
type store struct {
	tempDir string

	mu     sync.Mutex
	free   [][]byte
	unused int64 // bytes that may still be allocated
}

// get returns an empty chunk, or nil if the memory is used up.
func (s *store) get() (chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		chunk, s.free = s.free[last], s.free[:last]
	} else if s.unused >= chunkSize {
		s.unused -= chunkSize
		chunk = make([]byte, 0, chunkSize)
	}
	return chunk
}

func (s *store) put(chunk []byte) {
	if chunk != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.free = append(s.free, chunk[:0])
	}
}

// exhausted reports whether get would return nil.
func (s *store) exhausted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.free) == 0 && s.unused < chunkSize
}

// A spool is a queue of blocks whose writer never waits: what does not fit in the
// store goes to a temporary file.
type spool struct {
	store *store
	keep  bool // blocks stay after they are read, so that they can be read again

	mu       sync.Mutex
	changed  sync.Cond
	pieces   []piece
	sealed   int // pieces that a reader has seen, and that therefore cannot grow
	file     *scratch.TempFile
	fileSize int64
	end      error // io.EOF once all is written
	dropped  bool
}

// piece is one or more blocks in a row. If Data is nil they are in the file.
type piece struct {
	record.Block
	offset int64
	size   int
}

func newSpool(store *store, keep bool) *spool {
	s := &spool{store: store, keep: keep}
	s.changed.L = &s.mu
	return s
}

// add copies block to the end of the queue, and tells how many bytes went to disk.
func (s *spool) add(block record.Block) (spilled int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped {
		return 0, nil
	}
	defer s.changed.Broadcast()
	size := len(block.Data)
	if n := len(s.pieces); n == s.sealed || s.pieces[n-1].size+size > chunkSize {
		fresh := piece{Block: record.Block{Framing: block.Framing, Start: block.Start}, offset: s.fileSize}
		if size <= chunkSize {
			fresh.Data = s.store.get()
		}
		s.pieces = append(s.pieces, fresh)
	}
	last := &s.pieces[len(s.pieces)-1]
	if last.Data != nil {
		last.Data = append(last.Data, block.Data...)
	} else if err := s.spill(block.Data); err != nil {
		s.pieces = s.pieces[:s.sealed] // the reader must not go on
		s.end = err
		return 0, err
	} else {
		spilled = size
	}
	last.size += size
	last.Records += block.Records
	return spilled, nil
}

func (s *spool) spill(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = scratch.NewTempFile(s.store.tempDir); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(data, s.fileSize)
	s.fileSize += int64(len(data))
	return err
}

// finish ends the queue. Readers get end, which is io.EOF if all went well.
func (s *spool) finish(end error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end = end
	s.changed.Broadcast()
}

// drop frees all that the spool holds. Whatever is added later is ignored.
func (s *spool) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, piece := range s.pieces {
		s.store.put(piece.Data)
	}
	if s.file != nil {
		_ = s.file.Close()
	}
	s.pieces, s.sealed, s.file, s.dropped, s.end = nil, 0, nil, true, io.ErrClosedPipe
	s.changed.Broadcast()
}

// reader reads the queue from its start. To save a copy it lends out the spool's
// own memory, so unlike most Sources' a block is valid only until the next call.
func (s *spool) reader() record.Source {
	next := 0
	var loaded []byte
	return record.SourceFunc(func([]byte) (record.Block, error) {
		piece, file, err := s.take(next)
		if err != nil {
			return record.Block{}, err
		}
		if next++; piece.Data == nil {
			if cap(loaded) < piece.size {
				loaded = make([]byte, max(piece.size, chunkSize))
			}
			piece.Data = loaded[:piece.size]
			if _, err := file.ReadAt(piece.Data, piece.offset); err != nil {
				return record.Block{}, fmt.Errorf("read a temporary file: %w", scratch.Cause(err))
			}
		}
		return piece.Block, nil
	})
}

// take waits for piece i, and frees the one before it.
func (s *spool) take(i int) (piece, *scratch.TempFile, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i > 0 && !s.keep && !s.dropped {
		s.store.put(s.pieces[i-1].Data)
		s.pieces[i-1].Data = nil
	}
	for i >= len(s.pieces) {
		if s.end != nil {
			return piece{}, nil, s.end
		}
		s.changed.Wait()
	}
	s.sealed = max(s.sealed, i+1)
	return s.pieces[i], s.file, nil
}
