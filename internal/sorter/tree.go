package sorter

import (
	"bytes"
	"math"
)

// A feed yields one sorted input of a merge, a batch at a time, and then an empty
// batch. A batch is valid until the next call.
type feed func() ([]item, error)

// loserTree merges feeds. Each inner node holds the loser of the match played
// there, so replacing the winner replays one match on each level. Nodes cache
// their item's prefix, and most matches look at nothing else.
type loserTree struct {
	heads  []head
	losers []player
	depth  int // all items agree in the bytes before it
}

// head is a feed's present batch. Its prefixes are taken while the batch is in
// the cache, so that no match waits for an item to come back from memory.
type head struct {
	feed     feed
	items    []item
	prefixes []uint64 // and then exhausted
	next     int
}

func (h *head) refill(depth int) (err error) {
	h.items, err = h.feed()
	h.prefixes, h.next = h.prefixes[:0], 0
	for _, it := range h.items {
		h.prefixes = append(h.prefixes, prefixOf(it.bytes[depth:]))
	}
	h.prefixes = append(h.prefixes, exhausted)
	return err
}

type player struct {
	prefix uint64
	feed   int
}

// exhausted is above any prefix, whose last byte is at most 8.
const exhausted = math.MaxUint64

// merge passes the items of all feeds to w in order; of equal items, the earlier feed's first.
func (t *loserTree) merge(feeds []feed, depth int, w writer) error {
	if len(feeds) == 0 {
		return nil
	}
	if t.depth = depth; len(t.heads) != len(feeds) {
		t.heads, t.losers = make([]head, len(feeds)), make([]player, len(feeds))
	}
	for i, next := range feeds {
		t.heads[i].feed = next
		if err := t.heads[i].refill(depth); err != nil {
			return err
		}
	}
	out := make([]item, 0, 256)
	for winner := t.play(1); winner.prefix != exhausted; winner = t.replay(t.player(winner.feed)) {
		h := &t.heads[winner.feed]
		out = append(out, h.items[h.next])
		if h.next++; h.next < len(h.items) && len(out) < cap(out) {
			continue
		}
		err := w.add(out) // before the feed reuses the memory of these items
		if out = out[:0]; err == nil && h.next == len(h.items) {
			err = h.refill(depth)
		}
		if err != nil {
			return err
		}
	}
	return w.flush()
}

func (t *loserTree) player(feed int) player {
	h := &t.heads[feed]
	return player{h.prefixes[h.next], feed}
}

// play fills the subtree under node, and returns its winner. The leaves follow the inner nodes.
func (t *loserTree) play(node int) player {
	if node >= len(t.losers) {
		return t.player(node - len(t.losers))
	}
	winner, loser := t.play(2*node), t.play(2*node+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && t.winsTie(loser, winner) {
		winner, loser = loser, winner
	}
	t.losers[node] = loser
	return winner
}

func (t *loserTree) replay(winner player) player {
	losers := t.losers
	for node := (winner.feed + len(losers)) / 2; node > 0; node /= 2 {
		rival := losers[node]
		// Swapping by a mask avoids a branch that is wrong half of the time.
		var swap uint64
		if rival.prefix < winner.prefix {
			swap = math.MaxUint64
		}
		if rival.prefix == winner.prefix && t.winsTie(rival, winner) {
			swap = math.MaxUint64
		}
		prefixes, feeds := (rival.prefix^winner.prefix)&swap, (rival.feed^winner.feed)&int(swap)
		losers[node] = player{rival.prefix ^ prefixes, rival.feed ^ feeds}
		winner = player{winner.prefix ^ prefixes, winner.feed ^ feeds}
	}
	return winner
}

func (t *loserTree) winsTie(a, b player) bool {
	if a.prefix != exhausted && continues(a.prefix) {
		depth := t.depth + prefixSize
		x, y := &t.heads[a.feed], &t.heads[b.feed]
		if order := bytes.Compare(x.items[x.next].bytes[depth:], y.items[y.next].bytes[depth:]); order != 0 {
			return order < 0
		}
	}
	return a.feed < b.feed
}
