// Package key finds the key of a record and encodes it once, into bytes that
// compare with bytes.Compare as the keys do: as LC_ALL=C sort orders them for
// its notation, and as Hadoop's KeyFieldBasedComparator does for Hadoop's.
// No encoded key is a prefix of another, so a tie-break may follow it.
//
// Where releases of GNU sort disagree, the order is that of 9.1. Later ones put
// -nan before nan, know the units R and Q, and under -V do not take all of a
// name such as .profile for a file suffix.
package key

import (
	"errors"
	"fmt"
)

// Fields are the flags that say where the key is.
type Fields struct {
	Keys      []string `name:"key" short:"k" sep:"none" placeholder:"SPEC" help:"The key, as F[.C][FLAGS][,F[.C][FLAGS]]: from field F, byte C, to the end of the line or the second position. FLAGS are any of bdfghiMnrV. Repeat it for a key of several parts."`
	Separator *string  `name:"field-separator" short:"t" placeholder:"SEP" help:"Fields end at the byte SEP; \\0 is NUL."`
	Hadoop    *string  `name:"hadoop-keys" placeholder:"OPTIONS" help:"The key in the notation of Hadoop's key-field comparator and partitioner, such as '-k1,1 -k2,2nr'. Fields end at tabs, or at -t, which may then be several bytes."`
}

// Given reports whether any of the flags is set.
func (f Fields) Given() bool { return len(f.Keys) > 0 || f.Separator != nil || f.Hadoop != nil }

// Order are the flags that say how keys compare. They reach each -k that has no
// flags of its own.
type Order struct {
	SkipBlanks bool `name:"ignore-leading-blanks" short:"b" help:"Ignore blanks at the start of a key."`
	Dictionary bool `name:"dictionary-order" short:"d" help:"Compare only letters, digits and blanks."`
	Fold       bool `name:"ignore-case" short:"f" help:"Compare ASCII lower case as upper case."`
	General    bool `name:"general-numeric-sort" short:"g" help:"Compare as floating-point numbers, such as 1.5e-3."`
	Human      bool `name:"human-numeric-sort" short:"h" help:"Compare as sizes, such as 2K and 1G."`
	Printable  bool `name:"ignore-nonprinting" short:"i" help:"Compare only printable ASCII."`
	Month      bool `name:"month-sort" short:"M" help:"Compare as months, JAN to DEC."`
	Numeric    bool `name:"numeric-sort" short:"n" help:"Compare as decimal numbers, of any length."`
	Reverse    bool `name:"reverse" short:"r" help:"Reverse the order."`
	Version    bool `name:"version-sort" short:"V" help:"Compare as versions, so that 1.9 comes before 1.10."`
}

// Options are all the key flags.
type Options struct {
	Fields `embed:""`
	Order  `embed:""`
}

// Defaults says what holds where -k or -t is absent.
type Defaults uint8

// The defaults of extsort, and of every other filter.
const (
	WholeLine  Defaults = iota // the key is the line, and a field starts at a run of blanks
	FirstField                 // the key is the first field, and fields end at tabs
)

// orderLetters names the flags of Order, in the sequence of Order.flags.
const orderLetters = "bdfghiMnrV"

func (o *Order) flags() [len(orderLetters)]*bool {
	return [...]*bool{&o.SkipBlanks, &o.Dictionary, &o.Fold, &o.General, &o.Human,
		&o.Printable, &o.Month, &o.Numeric, &o.Reverse, &o.Version}
}

func (o Order) letters() string {
	var letters []byte
	for i, set := range o.flags() {
		if *set {
			letters = append(letters, orderLetters[i])
		}
	}
	return string(letters)
}

// bytewise reports whether keys are equal only if their bytes are.
func (o Order) bytewise() bool {
	o.SkipBlanks, o.Reverse = false, false
	return o == Order{}
}

func (o Order) check() error {
	kinds := 0
	for _, set := range []bool{o.Numeric, o.General, o.Human, o.Month, o.Version || o.Dictionary || o.Printable} {
		if set {
			kinds++
		}
	}
	if kinds > 1 {
		o.SkipBlanks, o.Reverse = false, false
		return fmt.Errorf("options '-%s' are incompatible; give each key one kind of order", o.letters())
	}
	return nil
}

// separator is the end of a field, or nil where blanks start one.
func (f Fields) separator(defaults Defaults) ([]byte, error) {
	switch {
	case f.Separator == nil && defaults == WholeLine && f.Hadoop == nil:
		return nil, nil
	case f.Separator == nil:
		return []byte{'\t'}, nil
	case *f.Separator == "":
		return nil, errors.New("the separator of -t is empty; give one byte, such as -t,")
	case *f.Separator == `\0`:
		return []byte{0}, nil
	case len(*f.Separator) > 1 && f.Hadoop == nil:
		return nil, fmt.Errorf(`the separator %q is more than one byte; for a tab, write -t "$(printf '\t')"`, *f.Separator)
	}
	return []byte(*f.Separator), nil
}

// Args spells the options, with the given defaults, as arguments of extsort.
func (o Options) Args(defaults Defaults) []string {
	var args []string
	if o.Separator != nil {
		args = append(args, "-t", *o.Separator)
	} else if defaults == FirstField && o.Hadoop == nil {
		args = append(args, "-t", "\t")
	}
	if o.Hadoop != nil {
		return append(args, "--hadoop-keys", *o.Hadoop)
	}
	if letters := o.letters(); letters != "" {
		args = append(args, "-"+letters)
	}
	for _, spec := range o.specs(defaults) {
		args = append(args, "-k"+spec)
	}
	return args
}

func (f Fields) specs(defaults Defaults) []string {
	if len(f.Keys) == 0 && defaults == FirstField {
		return []string{"1,1"}
	}
	return f.Keys
}
