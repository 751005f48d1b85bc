package fanout

import (
	"io"
	"sync"

	"pipemr/internal/remote"
)

// Raw writes each command's standard output untouched, one after another. The
// first unfinished command writes directly; the others run on into spools, so
// that none waits for another.
func Raw(stdout, stderr *Stream) Output {
	return &raw{stdout: stdout, stderr: stderr, places: map[int]*rawPlace{}}
}

type raw struct {
	stdout, stderr *Stream

	mu     sync.Mutex
	places map[int]*rawPlace
}

type rawPlace struct {
	mu     sync.Mutex
	held   spool
	direct io.Writer // set when its turn has come
	closed bool
}

func (p *rawPlace) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.direct != nil {
		return p.direct.Write(data)
	}
	return p.held.Write(data)
}

func (r *raw) place(index int) *rawPlace {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.places[index] == nil {
		r.places[index] = &rawPlace{}
		if index == 0 {
			r.places[index].direct = r.stdout
		}
	}
	return r.places[index]
}

func (r *raw) Open(index int, host string) Sink {
	place := r.place(index)
	return Sink{remote.Into(place), prefixLines(r.stderr, host+": "), func(error) error {
		place.mu.Lock()
		place.closed = true
		itsTurn := place.direct != nil
		place.mu.Unlock()
		if itsTurn {
			return r.passOn(index)
		}
		return nil
	}}
}

// passOn gives the turn to the next unfinished place, writing what is held on the way.
func (r *raw) passOn(finished int) error {
	for ; ; finished++ {
		r.mu.Lock()
		delete(r.places, finished)
		r.mu.Unlock()
		next := r.place(finished + 1)
		next.mu.Lock()
		err := remote.Into(r.stdout)(next.held.reader())
		next.held.discard()
		next.direct = r.stdout
		closed := next.closed
		next.mu.Unlock()
		if err != nil || !closed {
			return err
		}
	}
}

func (*raw) Flush() error { return nil }
