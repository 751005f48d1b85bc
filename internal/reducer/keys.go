package reducer

import (
	"fmt"

	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
	"pipemr/internal/writable"
)

// keys says how records fall into groups. The text of a record is a line without
// its end, or a pair's key. Its identity is what the records of one group share:
// the first field, the encoded key of a line, or all of a pair's key.
type keys struct {
	framing   record.Framing
	options   key.Options
	selector  *key.Selector
	separator []byte
	kind      writable.Kind // of a pair's key

	firstField bool                          // the identity is the text up to the separator
	encode     func(dst, text []byte) []byte // the order, where it is not that of bytes
	lineOrder  bool                          // no key was named, so --sort orders whole lines
	trimCR     bool
	text       bool      // we read the fields, so lines must be fit for that
	filler     [256]bool // the bytes of a blank line; none unless text is set
}

func newKeys(config Config) (*keys, error) {
	selector, err := key.NewSelector(config.Keys)
	if err != nil {
		return nil, err
	}
	k := &keys{framing: config.Format.Framing(), options: config.Keys, selector: selector, separator: selector.Separator()}
	defaults := key.FirstField
	if k.framing == record.Pairs {
		k.kind, _ = config.Format.Kinds()
		defaults = key.WholeLine
	} else {
		k.trimCR = !config.Raw && k.framing == record.Lines
		k.firstField = selector.FirstField()
		k.lineOrder = k.firstField && !config.Keys.Given()
	}
	var order sorter.Config
	if err := order.SetKey(config.Keys, defaults, k.kind); err != nil {
		return nil, err
	}
	if k.encode = order.Key; k.lineOrder {
		k.encode = nil
	} else if k.encode == nil && k.encoded() {
		k.encode = key.AppendBytes
	}
	return k, nil
}

// sortConfig sorts as extsort does for the same flags.
func (k *keys) sortConfig(room sorter.Config) sorter.Config {
	room.Framing, room.Key, room.Reverse = k.framing, k.encode, k.options.Reverse
	if k.trimCR && k.encode != nil {
		room.Key = func(dst, line []byte) []byte { return k.encode(dst, k.trim(line)) }
	}
	return room
}

func (k *keys) trim(line []byte) []byte {
	if last := len(line) - 1; k.trimCR && last >= 0 && line[last] == '\r' {
		return line[:last]
	}
	return line
}

// isBlank reports whether data starts with a line that is to be passed over: one
// with nothing but blanks and separators, as editors and spreadsheets leave.
func (k *keys) isBlank(data []byte) bool { return k.filler[data[0]] && k.allFiller(data) }

func (k *keys) allFiller(data []byte) bool {
	for _, c := range data {
		if c == '\n' || !k.filler[c] {
			return c == '\n'
		}
	}
	return false
}

// readText makes k pass over blank lines.
func (k *keys) readText() {
	k.text = true
	for _, c := range append([]byte(" \t\r\n"), k.separator...) {
		k.filler[c] = true
	}
}

// encoded reports whether identities are encoded keys, which cannot be printed.
func (k *keys) encoded() bool { return !k.firstField && k.framing != record.Pairs }

// name is the key of a record's text, as it is printed. It may use *scratch.
func (k *keys) name(scratch *[]byte, text []byte) []byte {
	switch {
	case k.framing != record.Pairs || k.firstField:
		return k.selector.Key(scratch, k.trim(text))
	case k.kind.IsBare():
		return text
	}
	*scratch = k.kind.AppendText((*scratch)[:0], text)
	return *scratch
}

// quote is name for messages.
func (k *keys) quote(text []byte) string {
	return fmt.Sprintf("%.200q", k.name(new([]byte), text))
}
