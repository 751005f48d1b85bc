package relay

import (
	"io"
	"sync"

	"pipemr/internal/arena"
	"pipemr/internal/record"
	"pipemr/internal/scratch"
	"pipemr/internal/stats"
)

const (
	chunkSize = 1 << 20
	smallWork = 4 // chunks
	arenaSize = 32 * chunkSize
)

// store is the memory that all spools share, in chunks that are used again.
type store struct {
	tempDir string

	mu     sync.Mutex
	free   [][]byte
	made   int
	arenas []*arena.Arena
	fresh  []byte // what is left of the last arena
	unused int64  // bytes that may still be allocated
}

// get returns an empty chunk, or nil if the memory is used up.
func (s *store) get() (chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		chunk, s.free = s.free[last], s.free[:last]
	} else if s.unused >= chunkSize {
		chunk = s.allocate()
	}
	return chunk
}

// allocate makes a new chunk. Past the first few, which are all that small work
// needs, they come in huge pages, which cost far less to touch.
func (s *store) allocate() []byte {
	s.unused -= chunkSize
	if s.made++; s.made > smallWork && len(s.fresh) == 0 {
		if memory, err := arena.New(int(min(s.unused+chunkSize, arenaSize)) / chunkSize * chunkSize); err == nil {
			s.arenas, s.fresh = append(s.arenas, memory), memory.Bytes
		}
	}
	if len(s.fresh) < chunkSize {
		return make([]byte, 0, chunkSize)
	}
	chunk := s.fresh[:0:chunkSize]
	s.fresh = s.fresh[chunkSize:]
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

// A Spool is a queue of blocks whose writer never waits: what does not fit in the
// store goes to a temporary file.
type Spool struct {
	store *store
	stats *stats.Collector
	keep  bool // blocks stay after they are read, so that they can be read again

	mu      sync.Mutex
	changed sync.Cond
	pieces  []piece
	sealed  int // pieces that a reader has seen, and that therefore cannot grow
	file    *scratch.Spill
	end     error // io.EOF once all is written
	dropped bool
}

// piece is one or more blocks in a row. If Data is nil they are in the file.
type piece struct {
	record.Block
	offset int64
	size   int
}

// NewSpool returns a spool that shares the queue's memory. With keep, it can be read more than once.
func (q *Queue) NewSpool(keep bool) *Spool {
	s := &Spool{store: q.store, stats: q.Stats, keep: keep}
	s.changed.L = &s.mu
	return s
}

// Add copies block to the end of the spool.
func (s *Spool) Add(block record.Block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped {
		return nil
	}
	defer s.changed.Broadcast()
	size := len(block.Data)
	if n := len(s.pieces); n == s.sealed || s.pieces[n-1].size+size > chunkSize {
		fresh := piece{Block: record.Block{Framing: block.Framing, Start: block.Start}}
		if size <= chunkSize {
			fresh.Data = s.store.get()
		}
		s.pieces = append(s.pieces, fresh)
	}
	last := &s.pieces[len(s.pieces)-1]
	if last.Data != nil {
		last.Data = append(last.Data, block.Data...)
	} else if err := s.spill(last, block.Data); err != nil {
		s.pieces = s.pieces[:s.sealed] // the reader must not go on
		s.end = err
		return err
	} else {
		s.stats.Update(func(r *stats.Report) { r.SpilledBytes += int64(size) })
	}
	last.size += size
	last.Records += block.Records
	return nil
}

// spill appends data to the last piece, which is in the file.
func (s *Spool) spill(last *piece, data []byte) (err error) {
	if s.file == nil {
		if s.file, err = scratch.NewSpill(s.store.tempDir); err != nil {
			return err
		}
	}
	last.offset = s.file.Size() - int64(last.size)
	_, err = s.file.Write(data)
	return err
}

// Finish ends the spool. Readers get end, which is io.EOF if all went well.
func (s *Spool) Finish(end error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end = end
	s.changed.Broadcast()
}

// Drop frees all that the spool holds. Whatever is added later is ignored.
func (s *Spool) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, piece := range s.pieces {
		s.store.put(piece.Data)
	}
	if s.file != nil {
		s.file.Close()
	}
	s.pieces, s.sealed, s.file, s.dropped, s.end = nil, 0, nil, true, io.ErrClosedPipe
	s.changed.Broadcast()
}

// Reader reads the spool from its start. To save a copy it lends out the spool's
// own memory, so unlike most Sources' a block is valid only until the next call.
func (s *Spool) Reader() record.Source {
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
				return record.Block{}, err
			}
		}
		return piece.Block, nil
	})
}

// take waits for piece i, and frees the one before it.
func (s *Spool) take(i int) (piece, *scratch.Spill, error) {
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
