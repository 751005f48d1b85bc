package sorter

import (
	"fmt"

	"pipemr/internal/key"
	"pipemr/internal/writable"
)

// SetKey sets Key and Reverse from key flags, for lines or for pairs whose keys
// are of this kind. Numbers stored as such are ordered by value, as in Hadoop.
func (c *Config) SetKey(options key.Options, defaults key.Defaults, kind writable.Kind) error {
	encoder, err := key.NewEncoder(options, defaults)
	if err != nil {
		return err
	}
	c.Key, c.Reverse, c.PrefixFree = nil, options.Reverse, kind == writable.Typed
	switch {
	case encoder != nil && kind.IsBare():
		c.Key = encoder.Append
	case encoder != nil:
		return fmt.Errorf("keys of the kind %v are not text, so they have no fields; sort without key flags, or convert them with kvconv", kind)
	case !kind.BytewiseOrder():
		c.Key = func(dst, payload []byte) []byte {
			start := len(dst)
			if dst = kind.AppendOrder(dst, payload); options.Reverse {
				key.Invert(dst[start:])
			}
			return dst
		}
	}
	return nil
}
