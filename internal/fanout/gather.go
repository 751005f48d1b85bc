package fanout

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"pipemr/internal/remote"
)

// Gathered prints each different answer once, at the end, under its hosts' names.
// An answer is the standard output, then the standard error, and how it ended.
func Gathered(w *Stream) Output {
	return &gathered{w: w, answers: map[answerKey]*answer{}}
}

type gathered struct {
	w       *Stream
	mu      sync.Mutex
	answers map[answerKey]*answer
}

type answerKey struct {
	stdout, stderr [sha256.Size]byte
	failure        string
}

type answer struct {
	stdout, stderr spool
	failure        string
	hosts          map[int]string // by place
	first          int
}

func (g *gathered) Open(place int, host string) Sink {
	fresh := &answer{hosts: map[int]string{}, first: place}
	stdout, stderr := sha256.New(), sha256.New()
	return Sink{remote.Into(io.MultiWriter(&fresh.stdout, stdout)), remote.Into(io.MultiWriter(&fresh.stderr, stderr)), func(result error) error {
		if link, ok := errors.AsType[*remote.LinkError](result); ok && !link.Sent {
			return nil
		} else if result != nil {
			fresh.failure = ": " + result.Error()
		}
		key := answerKey{[sha256.Size]byte(stdout.Sum(nil)), [sha256.Size]byte(stderr.Sum(nil)), fresh.failure}
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.answers[key] == nil {
			g.answers[key] = fresh
		} else {
			fresh.stdout.discard()
			fresh.stderr.discard()
		}
		same := g.answers[key]
		same.hosts[place], same.first = host, min(same.first, place)
		return nil
	}}
}

func (g *gathered) Flush() error {
	for _, a := range slices.SortedFunc(maps.Values(g.answers), func(a, b *answer) int { return cmp.Compare(a.first, b.first) }) {
		var names []string
		for _, place := range slices.Sorted(maps.Keys(a.hosts)) {
			names = append(names, a.hosts[place])
		}
		heading := fmt.Sprintf("== %s (%d)%s\n", strings.Join(names, ","), len(names), a.failure)
		for _, text := range []io.Reader{strings.NewReader(heading), a.stdout.reader(), a.stderr.reader()} {
			if err := prefixLines(g.w, "")(text); err != nil {
				return err
			}
		}
	}
	return nil
}
