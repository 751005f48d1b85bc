// Package format names the forms that a stream of records can take, decodes each
// into blocks of lines or pairs, and converts blocks to any other form.
//
// Conversions follow Hadoop Streaming's protocols, which never refuse a record,
// unless the target is marked Exact.
package format

import (
	"cmp"

	"pipemr/internal/compress"
	"pipemr/internal/record"
	"pipemr/internal/seqfile"
	"pipemr/internal/writable"
)

// Name is the first word of a Spec.
type Name uint8

// The forms.
const (
	Text       Name = iota // lines; as pairs, a key and a value around a separator
	Keys                   // lines that are keys
	Values                 // lines that are values
	RawBytes               // length-prefixed pairs
	TypedBytes             // a key item, a value item, and so on
	Seq                    // a SequenceFile
	JSONL                  // {"key":...,"value":...} on each line
	Offsets                // lines keyed by their byte offset; read only
	XML                    // the spans between two marks, as keys; read only
)

var names = [...]string{"text", "keys", "values", "rawbytes", "typedbytes", "seq", "jsonl", "offsets", "xml"}

func (n Name) String() string { return names[n] }

// IsLines reports whether the form is written as lines of plain text.
func (n Name) IsLines() bool { return n == Text || n == Keys || n == Values }

// Spec is the form of a stream. The zero value is plain text, and each option's
// zero value is its default. Specs can be compared with ==.
type Spec struct {
	Name Name

	Sep        string // between key and value; "" is a tab
	Fields     int    // how many fields are the key; 0 is 1
	Trailing   bool   // write the separator before an empty value too
	Render     bool   // write binary payloads as Hadoop's part files do
	CR         bool   // CRLF and a lone CR end a line too
	Nul        bool   // NUL ends a line, in place of LF
	Delimiter  string // ends a record, in place of any line end
	SkipLonger int    // drop records of at least this many bytes, their end included

	// VInt writes text to rawbytes as Hadoop hands it to a program: after its length as a vint.
	VInt bool

	Begin, End string // the marks of XML

	Plain bool // write JSON's numbers and arrays without their types

	Mode      seqfile.Mode
	Codec     *compress.Codec // of a SequenceFile; nil is deflate
	BlockSize int
	AsText    bool // read a SequenceFile as the renderings of its pairs

	// Exact makes a conversion to this form keep each value's meaning, or refuse it.
	Exact bool
	// Raw says that exact lines will be read untouched, so they may end in a CR or
	// start with a byte order mark.
	Raw bool

	// Locate promises that each block of a SequenceFile is converted whole, before the
	// next is fetched, so that a refusal can ask the file for the record's offset. It
	// ties the Spec that NewSource returns to that source, and is not in the notation.
	Locate bool

	key, value optionalKind
	file       *seqfile.Reader // set only under Locate
}

type optionalKind struct {
	kind writable.Kind
	set  bool
}

func (o optionalKind) or(fallback writable.Kind) writable.Kind {
	if o.set {
		return o.kind
	}
	return fallback
}

// Pairs is the form in which filters exchange payloads of these kinds.
func Pairs(key, value writable.Kind) Spec { return Spec{Name: RawBytes}.WithKinds(key, value) }

// WithKinds sets the kinds of a RawBytes or Seq spec.
func (s Spec) WithKinds(key, value writable.Kind) Spec {
	s.key, s.value = s.choose(key), s.choose(value)
	return s
}

// choose leaves a default unset, so that equal forms are equal Specs.
func (s Spec) choose(kind writable.Kind) optionalKind {
	if s.Name == RawBytes && kind == writable.Bytes {
		return optionalKind{}
	}
	return optionalKind{kind, true}
}

// Framing is that of the blocks that NewSource yields. Text with a Delimiter may
// hold newlines, so each of its records is the key of a pair with an empty value.
func (s Spec) Framing() record.Framing {
	switch {
	case !s.Name.IsLines() || s.Delimiter != "":
		return record.Pairs
	case s.Nul:
		return record.NulLines
	}
	return record.Lines
}

// Kinds says what the keys and values are. Those of a SequenceFile are known only
// in the Spec that NewSource returns.
func (s Spec) Kinds() (key, value writable.Kind) {
	switch {
	case s.Name == TypedBytes, s.Name == JSONL:
		return writable.Typed, writable.Typed
	case s.Name == Offsets:
		return writable.Long, writable.Text
	case s.Name == RawBytes, s.Name == Seq && !s.AsText:
		return s.key.or(writable.Bytes), s.value.or(writable.Bytes)
	}
	return writable.Text, writable.Text
}

// Separator is Sep with its default.
func (s Spec) Separator() string { return cmp.Or(s.Sep, "\t") }

// KeyFields is Fields with its default.
func (s Spec) KeyFields() int { return max(s.Fields, 1) }

// LineEnd is what is written after each line.
func (s Spec) LineEnd() string {
	return cmp.Or(s.Delimiter, string(s.Framing().Terminator()))
}
