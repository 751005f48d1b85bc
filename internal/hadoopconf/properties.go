package hadoopconf

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"pipemr/internal/limits"
	"pipemr/internal/scratch"
)

// setting is one property as the user gave it.
type setting struct {
	spelled string // the name, which may be the old one
	value   string
}

// properties are a job's settings by their new names. They remember which were
// read, since the others deserve a warning, and the first that was invalid.
type properties struct {
	set      map[string]setting
	read     map[string]bool
	warnings []string
	err      error
}

// newProperties gathers -conf, -D and -jobconf, the weakest first.
func newProperties(line *CommandLine) *properties {
	p := &properties{set: map[string]setting{}, read: map[string]bool{}}
	for _, path := range line.values["conf"] {
		layer, err := readConf(path)
		p.fail(err)
		p.apply(layer)
	}
	for _, option := range []string{"D", "jobconf"} {
		var layer []setting
		for _, word := range line.values[option] {
			if name, value, ok := strings.Cut(word, "="); ok {
				layer = append(layer, setting{strings.TrimSpace(name), value})
			} else {
				p.warn("-%s %s is ignored: write NAME=VALUE", option, word)
			}
		}
		p.apply(layer)
	}
	return p
}

// apply adds the settings of one source, in which a new name beats its old one.
func (p *properties) apply(layer []setting) {
	for _, s := range layer {
		name := newName(s.spelled)
		switch {
		case name != s.spelled && slices.ContainsFunc(layer, func(other setting) bool { return other.spelled == name }):
			p.warn("%s is ignored, since its new name %s is set too", s.spelled, name)
		case s.value == "":
			delete(p.set, name)
			p.warn("%s is empty, which counts as not set", s.spelled)
		default:
			p.set[name] = s
		}
	}
}

// override sets a property from an option, unless that was not given.
func (p *properties) override(name, option, value string) {
	if value != "" {
		p.set[name] = setting{option, value}
	}
}

func readConf(path string) (layer []setting, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("-conf %s: %w", path, scratch.Cause(err))
	}
	defer file.Close()
	var conf struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
			// The short form, <property name="N" value="V"/>.
			ShortName  string `xml:"name,attr"`
			ShortValue string `xml:"value,attr"`
		} `xml:"property"`
	}
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(r), nil
	}
	if err := decoder.Decode(&conf); err != nil {
		return nil, fmt.Errorf("-conf %s is no <configuration> document: %w", path, err)
	}
	for _, property := range conf.Properties {
		if name := strings.TrimSpace(cmp.Or(property.Name, property.ShortName)); name != "" {
			layer = append(layer, setting{name, cmp.Or(property.Value, property.ShortValue)})
		}
	}
	return layer, nil
}

func (p *properties) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *properties) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

// invalid fails for a property's value.
func (p *properties) invalid(name string, cause error) {
	p.fail(fmt.Errorf("%s: %w", p.spelled(name), cause))
}

func (p *properties) spelled(name string) string { return cmp.Or(p.set[name].spelled, name) }

// get is a property's value or default, or "". It counts the property as used.
func (p *properties) get(name string) string {
	p.read[name] = true
	return p.expanded(name)
}

func (p *properties) raw(name string) string { return cmp.Or(p.set[name].value, known[name].initial) }

// expanded replaces each ${name}, from the left, and stops at an unknown one.
func (p *properties) expanded(name string) string {
	const maxReplacements = 20 // Hadoop's bound, which ends a cycle
	value := p.raw(name)
	for range maxReplacements + 1 {
		start, end := findReference(value)
		if start < 0 {
			return value
		}
		replacement := p.raw(newName(value[start+2 : end-1]))
		if replacement == "" || replacement == value {
			return value
		}
		value = value[:start] + replacement + value[end:]
	}
	p.invalid(name, fmt.Errorf("more than %d ${...} replacements; does it refer to itself?", maxReplacements))
	return value
}

// findReference finds the first ${name}, where a name has no space and no dollar.
func findReference(value string) (start, end int) {
	for from := 0; ; from = start + 2 {
		if start = strings.Index(value[from:], "${"); start < 0 {
			return -1, -1
		}
		start += from
		if n := strings.IndexAny(value[start+2:], "}$ "); n > 0 && value[start+2+n] == '}' {
			return start, start + 2 + n + 1
		}
	}
}

// number is a property that is a whole number, at least least.
func (p *properties) number(name string, fallback, least int64) int64 {
	text := strings.TrimSpace(p.get(name))
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		p.invalid(name, fmt.Errorf("%q is not a whole number", text))
		return fallback
	} else if n < least {
		p.invalid(name, fmt.Errorf("%d is too small; the least is %d", n, least))
		return fallback
	}
	return n
}

// count is number for what Java keeps in an int.
func (p *properties) count(name string, fallback, least int) int {
	return int(min(p.number(name, int64(fallback), int64(least)), math.MaxInt32))
}

// size is a property in bytes, which may have a unit; 0 if it is not set.
func (p *properties) size(name string) int64 {
	var size limits.Size
	if text := strings.TrimSpace(p.get(name)); text != "" {
		if err := size.UnmarshalText([]byte(text)); err != nil {
			p.invalid(name, err)
		}
	}
	return int64(size)
}

func (p *properties) flag(name string, fallback bool) bool {
	switch text := strings.TrimSpace(p.get(name)); strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		p.warn("%s=%s is ignored: write true or false", p.spelled(name), text)
	}
	return fallback
}

// separator is a property that is taken byte for byte.
func (p *properties) separator(name, fallback string) string {
	value := p.get(name)
	if len(value) > 1 && value[0] == '\\' && strings.ContainsRune("tnrxu0", rune(value[1])) {
		p.warn(`%s=%s means those %d characters, since properties have no escapes; in bash, write $'%[2]s'`, p.spelled(name), value, len(value))
	}
	return cmp.Or(value, fallback)
}
