package partition

import (
	"sync"
	"sync/atomic"

	"pipemr/internal/record"
)

// lanes write blocks behind their caller's back, several parts at once. A part
// always takes the same lane, so its blocks stay in order.
type lanes struct {
	queues  []chan delivery
	spare   chan []byte // buffers that have been written
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

type delivery struct {
	part  int
	block record.Block
}

// laneDepth is how many blocks may wait in a lane.
const laneDepth = 4

func newLanes(sink Sink, n int) *lanes {
	l := &lanes{queues: make([]chan delivery, n), spare: make(chan []byte, n*(laneDepth+1))}
	for i := range l.queues {
		l.queues[i] = make(chan delivery, laneDepth)
		l.running.Go(func() {
			for d := range l.queues[i] {
				if l.failure.Load() != nil {
					continue
				}
				if err := sink.WriteBlock(d.part, d.block); err != nil {
					l.failure.CompareAndSwap(nil, &err)
				}
				select {
				case l.spare <- d.block.Data[:0]:
				default:
				}
			}
		})
	}
	return l
}

// send takes over block. Its error may be that of an earlier one.
func (l *lanes) send(part int, block record.Block) error {
	l.queues[part%len(l.queues)] <- delivery{part, block}
	return l.err()
}

// buffer returns memory that is free again, or nil.
func (l *lanes) buffer() []byte {
	select {
	case buf := <-l.spare:
		return buf
	default:
		return nil
	}
}

// close waits until all is written.
func (l *lanes) close() error {
	for _, queue := range l.queues {
		close(queue)
	}
	l.running.Wait()
	return l.err()
}

func (l *lanes) err() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}
