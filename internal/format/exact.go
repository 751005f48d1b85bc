package format

import (
	"bytes"
	"errors"
	"fmt"

	"pipemr/internal/record"
	"pipemr/internal/writable"
)

func inKey(err error) error { return fmt.Errorf("in the key, %w", err) }

func inValue(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in the value, %w", err)
}

// checkLine reports whether a line just written, with its end, would be read back
// as a key and a value of these lengths.
func (c *Converter) checkLine(line []byte, keyLen, valueLen int) error {
	side := func(at int) string {
		if at < keyLen {
			return "key"
		}
		return "value"
	}
	body := line[:len(line)-len(c.lineEnd)]
	if at := bytes.Index(line, c.lineEnd); at < len(body) {
		return fmt.Errorf("the %s holds %s, which would end its line", side(at), describe(c.lineEnd))
	}
	if c.to.CR {
		if at := bytes.IndexByte(body, '\r'); at >= 0 {
			return fmt.Errorf("the %s holds a carriage return, which would end its line", side(at))
		}
	}
	if len(body) > 0 && body[len(body)-1] == '\r' && c.to.willBeCleaned() {
		return cleanedAway{fmt.Errorf("the %s ends in a carriage return, which readers take for part of the line end", side(len(body)-1))}
	}
	if !c.shape.key || !c.shape.value {
		return nil
	}
	switch key, value := cutFields(body, c.sep, c.to.KeyFields()); {
	case len(key) < keyLen:
		return fmt.Errorf("the key holds %s, which would end it", describe(c.sep))
	case len(key) > keyLen, len(value) != valueLen:
		return fmt.Errorf("the key has fewer than %d fields, so what follows would join it", c.to.KeyFields())
	}
	return nil
}

// willBeCleaned reports whether the lines must survive a reader that drops CRs and byte order marks.
func (s *Spec) willBeCleaned() bool {
	return s.Exact && !s.Raw && s.Name.IsLines() && !s.Nul && s.Delimiter == ""
}

// cleanedAway is a loss that only such a reader causes.
type cleanedAway struct{ error }

func describe(mark []byte) string {
	switch string(mark) {
	case "\n":
		return "a newline"
	case "\t":
		return "a tab"
	}
	return fmt.Sprintf("%q", mark)
}

// locate is block.At, with the input's own offset where the source's form gives it away.
func (c *Converter) locate(block record.Block, offset int) record.Position {
	at, start := block.At(offset), block.Start
	if !block.Decoded || start.Offset < 0 || c.from.file == nil && c.from.Name != TypedBytes {
		return at
	}
	before := 0
	for done := 0; done < offset; before++ {
		done += record.Pairs.Len(block.Data[done:])
	}
	if c.from.file != nil {
		at.Offset = c.from.file.OffsetOf(start.Offset, before)
	} else {
		const lengths = 8 // all that framing adds to two items
		at.Offset = start.Offset + int64(offset-lengths*before)
	}
	return at
}

// refusal adds the place and a way out to the reason why a record cannot be converted.
func (c *Converter) refusal(at record.Position, cause error) error {
	cure := "convert to jsonl, which holds anything"
	if _, ok := errors.AsType[cleanedAway](cause); ok {
		cure += ", or write and read the text with --raw"
	} else if loss, ok := errors.AsType[*writable.LossError](cause); ok {
		switch {
		case c.to.Name.IsLines():
			cure += fmt.Sprintf(", or to %v,render for Hadoop's rendering", c.to.Name)
		case loss.To == writable.Bytes:
			cure += ", or keep whole items with the options key=typed,value=typed"
		}
	}
	return fmt.Errorf("%v: %w; %s", at, cause, cure)
}
