package reducer

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"pipemr/internal/format"
	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/shell"
)

// disorder is input that is not sorted.
type disorder struct{ error }

func (disorder) ExitStatus() int { return 1 }

// orderCheck accepts records in the order of their keys, or in the order that
// extsort gives the lines as they stand. The two differ where a key holds a byte
// below the separator, or ends a line that has a CR. A stream must keep to one of
// them throughout, since a mixture could come back to a key.
type orderCheck struct {
	cursor
	format                format.Spec
	notKeyOrder, notAsIs  bool
	encoding, lastEncoded []byte
}

// run is cursor.run with the check.
func (c *orderCheck) run(data []byte) (size, records int, fresh, sorted bool) {
	last := c.now
	size, records, fresh = c.cursor.run(data)
	if c.now == last {
		return size, records, fresh, true
	}
	switch {
	case c.firstField:
		if last != nil {
			c.notKeyOrder = c.notKeyOrder || bytes.Compare(last.identity, c.now.identity) > 0
			c.notAsIs = c.notAsIs || bytes.Compare(last.text, c.now.text) > 0
		}
	case c.framing == record.Pairs:
		c.notKeyOrder, c.notAsIs = !c.pairFollows(last), true
	default:
		c.notKeyOrder = c.notKeyOrder || last != nil && bytes.Compare(last.identity, c.now.identity) > 0
		if !c.notAsIs {
			// If some keys had the CR and others not, equal keys could lie apart.
			c.notAsIs = c.compareEncoded() > 0 || bytes.Equal(c.lastEncoded, c.now.identity)
		}
	}
	return size, records, fresh, !c.notKeyOrder || !c.notAsIs
}

// compareEncoded compares the last text that it saw with the present one.
func (c *orderCheck) compareEncoded() int {
	c.encoding, c.lastEncoded = c.lastEncoded, c.encode(c.encoding[:0], c.now.text)
	return bytes.Compare(c.encoding, c.lastEncoded)
}

func (c *orderCheck) pairFollows(last *mark) bool {
	order := 0
	if c.encode != nil {
		order = c.compareEncoded()
	}
	if last == nil {
		return true
	} else if c.options.Reverse {
		return cmp.Or(order, bytes.Compare(c.now.text, last.text)) <= 0
	}
	return cmp.Or(order, bytes.Compare(last.text, c.now.text)) <= 0
}

func (c *orderCheck) refusal(at record.Position) error {
	what := "key " + c.quote(c.now.text)
	if c.framing != record.Pairs && len(c.trim(c.now.text)) == 0 {
		what = `a blank line, whose key is "",`
	}
	var hint string
	if at.Record == 2 && c.framing != record.Pairs {
		hint = "; if line 1 holds titles, pass --header"
	}
	return disorder{fmt.Errorf("%v: %s follows %s; sort the input first with %s, or pass --sort%s",
		at, what, c.quote(c.before.text), c.sortCommand(), hint)}
}

func (c *orderCheck) sortCommand() string {
	words := []string{"extsort"}
	if c.framing == record.Pairs {
		words = append(append(words, "--io", c.format.String()), c.options.Args(key.WholeLine)...)
	} else if !c.lineOrder {
		words = append(words, c.options.Args(key.FirstField)...)
	}
	// A tab does not survive being copied from a terminal.
	return strings.ReplaceAll(shell.Join(words...), " '\t'", ` "$(printf '\t')"`)
}

// checked passes on the blocks of src while they are in order.
func (r *reduction) checked(src record.Source) record.Source {
	check := orderCheck{cursor: cursor{keys: r.keys}, format: r.Format}
	return inspect(src, func(block record.Block) error {
		for at := 0; at < len(block.Data); {
			size, _, _, sorted := check.run(block.Data[at:])
			if !sorted {
				return check.refusal(block.At(at))
			}
			at += size
		}
		return nil
	})
}

// inOrder is checked, and also brings together what the order of lines puts apart.
func (r *reduction) inOrder(src record.Source, k *keys) record.Source {
	if !k.firstField {
		return r.checked(src)
	}
	return &mender{reduction: r, src: src, check: orderCheck{cursor: cursor{keys: k}, format: r.Format}}
}
