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
	feeds  []feed
	heads  [][]item // what is left of each feed's batch
	losers []player
	depth  int // all items agree in the bytes before it
}

type player struct {
	prefix uint64
	feed   int
}

// exhausted is above any prefix, whose last byte is at most 8.
const exhausted = math.MaxUint64

// mergeFeeds passes the items of all feeds to w in order; of equal items, the earlier feed's first.
func mergeFeeds(feeds []feed, depth int, w writer) error {
	if len(feeds) == 0 {
		return nil
	}
	t := loserTree{feeds: feeds, heads: make([][]item, len(feeds)), losers: make([]player, len(feeds)), depth: depth}
	for i, next := range feeds {
		var err error
		if t.heads[i], err = next(); err != nil {
			return err
		}
	}
	out := make([]item, 0, 256)
	for winner := t.play(1); winner.prefix != exhausted; winner = t.replay(t.player(winner.feed)) {
		head := &t.heads[winner.feed]
		out, *head = append(out, (*head)[0]), (*head)[1:]
		if len(*head) > 0 && len(out) < cap(out) {
			continue
		}
		err := w.add(out) // before the feed reuses the memory of these items
		if out = out[:0]; err == nil && len(*head) == 0 {
			*head, err = feeds[winner.feed]()
		}
		if err != nil {
			return err
		}
	}
	return w.flush()
}

func (t *loserTree) player(feed int) player {
	if len(t.heads[feed]) == 0 {
		return player{exhausted, feed}
	}
	return player{prefixOf(t.heads[feed][0].bytes[t.depth:]), feed}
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
		if order := bytes.Compare(t.heads[a.feed][0].bytes[depth:], t.heads[b.feed][0].bytes[depth:]); order != 0 {
			return order < 0
		}
	}
	return a.feed < b.feed
}
