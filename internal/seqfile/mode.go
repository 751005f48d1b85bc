package seqfile

import (
	"fmt"
	"strings"
)

// Mode says what a file compresses.
type Mode uint8

// The modes.
const (
	Auto   Mode = iota // for a Writer: Block if it is given a codec, else None
	None               // nothing
	Record             // each value by itself
	Block              // the keys and the values of many records
)

func (m Mode) String() string { return [...]string{"auto", "none", "record", "block"}[m] }

// ParseMode reads none, record or block, in any letter case.
func ParseMode(text string) (Mode, error) {
	for mode := None; mode <= Block; mode++ {
		if strings.EqualFold(text, mode.String()) {
			return mode, nil
		}
	}
	return 0, fmt.Errorf("unknown compression mode %q: choose from none, record, block", text)
}
