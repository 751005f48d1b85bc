package format

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pipemr/internal/compress"
	"pipemr/internal/limits"
	"pipemr/internal/seqfile"
	"pipemr/internal/writable"
)

// option ties a word of the notation to a field of a Spec.
type option struct {
	word  string
	field any
	forms []Name
}

// options lists those that apply to s, in the order in which they are written.
func (s *Spec) options() []option {
	lines, read := []Name{Text, Keys, Values}, []Name{Text, Keys, Values, Offsets}
	return slices.DeleteFunc([]option{
		{"key", &s.key, []Name{RawBytes, Seq}},
		{"value", &s.value, []Name{RawBytes, Seq}},
		{"vint", &s.VInt, []Name{RawBytes}},
		{"sep", &s.Sep, []Name{Text}},
		{"fields", &s.Fields, []Name{Text}},
		{"trailing", &s.Trailing, []Name{Text}},
		{"cr", &s.CR, read},
		{"nul", &s.Nul, lines},
		{"delimiter", &s.Delimiter, read},
		{"skip-longer", &s.SkipLonger, read},
		{"render", &s.Render, lines},
		{"begin", &s.Begin, []Name{XML}},
		{"end", &s.End, []Name{XML}},
		{"mode", &s.Mode, []Name{Seq}},
		{"codec", &s.Codec, []Name{Seq}},
		{"block-size", &s.BlockSize, []Name{Seq}},
		{"as-text", &s.AsText, []Name{Seq}},
		{"plain", &s.Plain, []Name{JSONL}},
		{"raw", &s.Raw, lines},
		{"exact", &s.Exact, []Name{Text, Keys, Values, RawBytes, TypedBytes, Seq, JSONL}},
	}, func(o option) bool { return !slices.Contains(o.forms, s.Name) })
}

// Parse reads NAME[,OPTION[=VALUE]]...
func Parse(text string) (Spec, error) {
	spec, err := parse(text)
	if err != nil {
		return Spec{}, fmt.Errorf("invalid format %q: %w", text, err)
	}
	return spec, nil
}

// UnmarshalText makes a Spec the value of a flag.
func (s *Spec) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}

// MarshalText gives the same text as String.
func (s Spec) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// MarshalBinary lets a Spec travel in a gob.
func (s Spec) MarshalBinary() ([]byte, error) { return s.MarshalText() }

// UnmarshalBinary is the inverse of MarshalBinary.
func (s *Spec) UnmarshalBinary(text []byte) error { return s.UnmarshalText(text) }

func parse(text string) (Spec, error) {
	words, err := splitWords(text)
	if err != nil {
		return Spec{}, err
	}
	name := slices.Index(names[:], strings.ToLower(words[0]))
	if name < 0 {
		return Spec{}, fmt.Errorf("choose from %s", strings.Join(names[:], ", "))
	}
	spec := Spec{Name: Name(name)}
	for _, word := range words[1:] {
		if err := spec.setOption(word); err != nil {
			return Spec{}, err
		}
	}
	switch {
	case spec.Name == XML && (spec.Begin == "" || spec.End == ""):
		return Spec{}, errors.New("give both marks, as in xml,begin=<page>,end=</page>")
	case spec.Nul && (spec.CR || spec.Delimiter != ""):
		return Spec{}, errors.New("nul excludes cr and delimiter")
	}
	return spec, nil
}

func (s *Spec) setOption(text string) error {
	word, value, hasValue := strings.Cut(text, "=")
	var known []string
	for _, option := range s.options() {
		if known = append(known, option.word); option.word != word {
			continue
		}
		if flag, ok := option.field.(*bool); ok {
			if *flag = true; hasValue {
				return fmt.Errorf("%s takes no value", word)
			}
			return nil
		}
		if value == "" {
			return fmt.Errorf(`%s needs a value; write a comma in one as \,`, word)
		}
		return s.setValue(option, value)
	}
	return fmt.Errorf("%v has no option %q, only %s", s.Name, word, strings.Join(known, ", "))
}

func (s *Spec) setValue(o option, value string) (err error) {
	switch field := o.field.(type) {
	case *string:
		*field = value
	case *int:
		var size limits.Size
		if err := size.UnmarshalText([]byte(value)); err != nil || size < 1 {
			return fmt.Errorf("%s must be a number, 1 or more", o.word)
		}
		*field = int(size)
	case *optionalKind:
		var kind writable.Kind
		kind, err = writable.ParseKind(value)
		*field = s.choose(kind)
	case *seqfile.Mode:
		*field, err = seqfile.ParseMode(value)
	case **compress.Codec:
		if *field = compress.ByName(value); *field == nil {
			err = fmt.Errorf("unknown codec %q: choose from %s", value, strings.Join(compress.Names(), ", "))
		}
	}
	return err
}

// splitWords cuts text at its commas, and undoes the escapes.
func splitWords(text string) ([]string, error) {
	var words []string
	var word []byte
	for text != "" {
		switch {
		case text[0] == ',':
			words, word, text = append(words, string(word)), word[:0], text[1:]
		case text[0] != '\\':
			word, text = append(word, text[0]), text[1:]
		case strings.HasPrefix(text, `\,`):
			word, text = append(word, ','), text[2:]
		default:
			c, multibyte, rest, err := strconv.UnquoteChar(text, 0)
			if err != nil || multibyte {
				return nil, errors.New(`the escapes are \, \\ \t \n \r and \xHH`)
			}
			word, text = append(word, byte(c)), rest
		}
	}
	return append(words, string(word)), nil
}

// String is the inverse of Parse. It is printable ASCII.
func (s Spec) String() string {
	text := s.Name.String()
	for _, option := range s.options() {
		value := ""
		switch field := option.field.(type) {
		case *bool:
			if *field {
				text += "," + option.word
			}
		case *string:
			value = escape(*field)
		case *int:
			if *field > 0 {
				value = strconv.Itoa(*field)
			}
		case *optionalKind:
			if field.set {
				value = field.kind.String()
			}
		case *seqfile.Mode:
			if *field != seqfile.Auto {
				value = field.String()
			}
		case **compress.Codec:
			if *field != nil {
				value = (*field).Name
			}
		}
		if value != "" {
			text += "," + option.word + "=" + value
		}
	}
	return text
}

func escape(value string) string {
	var text []byte
	for _, c := range []byte(value) {
		if i := strings.IndexByte(",\\\t\n\r", c); i >= 0 {
			text = append(text, '\\', `,\tnr`[i])
		} else if c < ' ' || c > '~' {
			text = fmt.Appendf(text, `\x%02x`, c)
		} else {
			text = append(text, c)
		}
	}
	return string(text)
}
