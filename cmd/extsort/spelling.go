package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The words that GNU sort lets people cut short.
var (
	sortValued = []string{"batch-size", "buffer-size", "compress-program", "field-separator", "files0-from", "key", "output", "parallel", "sort", "temporary-directory"}
	sortFlags  = slices.Concat(sortValued, []string{"check", "debug", "dictionary-order", "general-numeric-sort", "help", "human-numeric-sort",
		"ignore-case", "ignore-leading-blanks", "ignore-nonprinting", "merge", "month-sort", "numeric-sort", "random-sort", "random-source",
		"reverse", "stable", "unique", "version", "version-sort", "zero-terminated"})
	sortOrders = []string{"general-numeric", "human-numeric", "month", "numeric", "random", "version"}
	sortChecks = []string{"diagnose-first", "quiet", "silent"}
)

var errRandom = errors.New("there is no random order, since the output is always the same; use shuf")

// spellOut turns the spellings of GNU sort that kong does not know into those that it does.
func spellOut(args []string) ([]string, error) {
	s := speller{rest: args, given: map[string]string{}}
	for len(s.rest) > 0 && s.rest[0] != "--" {
		var err error
		switch arg := s.next(); {
		case strings.HasPrefix(arg, "--"):
			err = s.long(arg)
		case strings.HasPrefix(arg, "-"):
			err = s.short(arg)
		default:
			s.out = append(s.out, arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(s.out, s.rest...), nil
}

type speller struct {
	rest, out []string
	given     map[string]string // the values of flags that may not be given two
}

func (s *speller) next() (arg string) {
	arg, s.rest = s.rest[0], s.rest[1:]
	return arg
}

// short reads a run of letters, the last of which may have a value.
func (s *speller) short(arg string) error {
	s.out = append(s.out, arg)
	i := strings.IndexAny(arg, "ktoSTR")
	switch {
	case i < 0:
		return nil
	case arg[i] == 'R':
		return errRandom
	case i == len(arg)-1 && len(s.rest) > 0:
		s.out = append(s.out, s.next())
		return s.note(arg[i:i+1], s.out[len(s.out)-1])
	}
	return s.note(arg[i:i+1], arg[i+1:])
}

func (s *speller) long(arg string) error {
	word, value, hasValue := strings.Cut(arg[2:], "=")
	name := cmp.Or(complete(word, sortFlags), word)
	if !hasValue && len(s.rest) > 0 && (slices.Contains(sortValued, name) || name == "hadoop-keys") {
		value, hasValue = s.next(), true
	}
	switch name {
	case "batch-size", "compress-program": // they tune sort's temporary files, and change no output
		return nil
	case "random-sort", "random-source":
		return errRandom
	case "files0-from":
		name = "files-from"
	case "sort":
		order := complete(value, sortOrders)
		if order == "" {
			return fmt.Errorf("--sort: %q is not one of %s", value, strings.Join(sortOrders, ", "))
		}
		return s.long("--" + order + "-sort")
	case "check":
		if mode := complete(value, sortChecks); hasValue && mode == "" {
			return fmt.Errorf("--check: %q is not one of %s", value, strings.Join(sortChecks, ", "))
		} else if hasValue && mode != "diagnose-first" {
			name = "check-quiet"
		}
		hasValue = false
	}
	if !hasValue {
		s.out = append(s.out, "--"+name)
		return nil
	}
	s.out = append(s.out, "--"+name+"="+value)
	return s.note(map[string]string{"output": "o", "field-separator": "t"}[name], value)
}

// note refuses a second, different -o or -t, of which kong would silently keep the last.
func (s *speller) note(letter, value string) error {
	if earlier, ok := s.given[letter]; ok && earlier != value && (letter == "o" || letter == "t") {
		return fmt.Errorf("-%s is given as both %q and %q; give one", letter, earlier, value)
	}
	s.given[letter] = value
	return nil
}

// complete returns the one word that start stands for, or "".
func complete(start string, words []string) string {
	if slices.Contains(words, start) {
		return start
	}
	matches := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, start) })
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}
