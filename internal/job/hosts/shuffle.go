package hosts

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/remote"
)

// relayAhead is how many holders' streams are opened before their turn, to hide
// the time that opening one takes.
const relayAhead = 2

// fetchFailures is how often a living host may fail to give its map output before
// that counts as lost.
const fetchFailures = 2

// layout is the packs of all maps, by who holds them.
type layout struct {
	source []job.Pack // what it was made from
	shared []job.Pack // those that every host can open
	held   map[int][]job.Pack
}

func (e *Executor) layoutOf(packs []job.Pack) *layout {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.layout == nil || !slices.Equal(e.layout.source, packs) {
		e.layout = &layout{source: packs, held: map[int][]job.Pack{}}
		for _, pack := range packs {
			if e.shared != nil && filepath.Dir(pack.Path) == e.shared.Path {
				e.layout.shared = append(e.layout.shared, pack)
			} else {
				e.layout.held[pack.Host] = append(e.layout.held[pack.Host], pack)
			}
		}
	}
	return e.layout
}

// shuffle arranges a reducer's input. It reads the packs of its own host and of a
// shared folder in place, and its share of the others from files that its host
// pulls, or else from its standard input, which the caller relays.
func (p *placed) shuffle(ctx context.Context) (err error) {
	packs := p.layoutOf(p.Packs)
	holders := slices.DeleteFunc(slices.Sorted(maps.Keys(packs.held)), func(holder int) bool { return holder == p.index })
	// Each host starts with its neighbour, so that not all ask one holder at once.
	next, _ := slices.BinarySearch(holders, p.index)
	holders = slices.Concat(holders[next:], holders[:next])

	var inputs []job.Pack
	if p.config.Direct {
		if inputs, holders, err = p.pull(ctx, packs, holders); err != nil {
			return err
		}
	}
	if len(holders) > 0 {
		inputs = append(inputs, job.Pack{Path: "-"})
		p.streams.Stdin = stream(ctx, func(w io.Writer) error { return p.relay(ctx, packs, holders, w) })
	}
	p.site.PackList = p.host.path(p.name("in") + "/list")
	_, err = p.host.steward.call(ctx, writeRequest{p.site.PackList, job.PackList(slices.Concat(inputs, packs.held[p.index], packs.shared))})
	return err
}

// relay writes the reducer's share from each holder in turn.
func (p *placed) relay(ctx context.Context, packs *layout, holders []int, w io.Writer) error {
	var open []io.Reader
	for i := range holders {
		for _, holder := range holders[len(open):min(i+1+relayAhead, len(holders))] {
			open = append(open, stream(ctx, func(w io.Writer) error { return p.fetch(ctx, holder, packs.held[holder], w) }))
		}
		if err := remote.Into(w)(open[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *placed) fetch(ctx context.Context, holder int, packs []job.Pack, w io.Writer) error {
	streams := runner.IO{Stdin: bytes.NewReader(job.PackList(packs)), Stdout: w}
	if holder == job.Caller {
		return p.runHere(ctx, p.Fetch("-"), streams)
	}
	h := p.hosts[holder]
	_, err := h.drive(ctx, p.Fetch("-"), streams)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if p.isAlive(ctx, holder, err) && h.failedFetches.Add(1) >= fetchFailures {
		p.lose(holder, h, fmt.Errorf("its map output cannot be read: %w", err))
	}
	// Not wrapped: a failure of that host must not pass for one of the reducer's.
	return fmt.Errorf("fetch map output from %s: %s", h.name, err.Error())
}

// pull has the reducer's host fetch its share from the other hosts. It returns the
// files that this made, and the holders that are left for the caller to relay.
func (p *placed) pull(ctx context.Context, packs *layout, holders []int) (files []job.Pack, left []int, err error) {
	pulling, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	request := pullRequest{Task: p.Fetch("-")}
	for _, holder := range holders {
		if _, tried := p.host.unreachable.Load(holder); tried || holder == job.Caller {
			left = append(left, holder)
			continue
		}
		h := p.hosts[holder]
		defer context.AfterFunc(h.life, func() { stop(fmt.Errorf("%s, which has map output, is lost", h.name)) })()
		request.Peers = append(request.Peers, peer{Index: holder, Host: h.client.Host, Introduction: h.introduction, Bin: h.bin,
			Packs: job.PackList(packs.held[holder]), Target: p.host.path(fmt.Sprint(p.name("in"), "/", holder))})
	}
	if request.Peers == nil {
		return nil, left, nil
	}
	puller := p.host.converse(pulling)
	defer puller.close()
	answer, err := puller.call(pulling, request)
	if err != nil {
		return nil, nil, err
	}
	for _, peer := range request.Peers {
		failure, failed := answer.Failures[peer.Index]
		if !failed {
			files = append(files, job.Pack{Path: peer.Target})
			continue
		}
		if left = append(left, peer.Index); p.isAlive(ctx, peer.Index, nil) && p.isAlive(ctx, p.index, nil) {
			p.host.unreachable.Store(peer.Index, true)
			p.warnOfRelay.Do(func() {
				p.session.Warn("%s cannot fetch from %s: %s; such map output is relayed through this machine instead. "+
					"For a direct shuffle, let the hosts log in to each other, or forward your agent with HADOOP_SSH_OPTS=-A", p.host.name, peer.Host, failure)
			})
		}
	}
	return files, left, nil
}
