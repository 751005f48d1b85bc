// Package hostlist reads lists of hosts, and finds the list as Hadoop's scripts do.
//
// Blanks, line ends and commas separate hosts, and # starts a comment. A host is
// [USER@]NAME[:PORT], where n[01-16] or n[1,3,5-7] stands for several. No name
// that is accepted can be taken for an option, a path or shell syntax.
package hostlist

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pipemr/internal/scratch"
)

// maxHosts keeps a mistyped range from filling the memory.
const maxHosts = 100_000

var errTooMany = fmt.Errorf("more than %d hosts", maxHosts)

// Host is one entry of a list.
type Host struct {
	Label string // as written, with ranges expanded
	User  string // "" leaves it to the ssh configuration
	Name  string
	Port  string // "" leaves it to the ssh configuration
}

func (h Host) String() string { return h.Label }

// ParseHost reads one host. An IPv6 address needs brackets only before a port.
func ParseHost(label string) (Host, error) {
	host := Host{Label: label, Name: label}
	if at := strings.LastIndexByte(host.Name, '@'); at >= 0 {
		host.User, host.Name = host.Name[:at], host.Name[at+1:]
		if !isName(host.User, "@+") {
			return host, fmt.Errorf("%q has no valid user name before the @", label)
		}
	}
	if name, port, err := net.SplitHostPort(host.Name); err == nil {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return host, fmt.Errorf("%q has no valid port after the colon", label)
		}
		host.Name, host.Port = name, port
	} else if bare := strings.Trim(host.Name, "[]"); isAddress(bare) {
		host.Name = bare
	}
	if !isName(host.Name, ":%+") {
		return host, fmt.Errorf("%q is not a host name", label)
	}
	return host, nil
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func isName(text, extra string) bool {
	return text != "" && text[0] != '-' && text[0] != '.' && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-"+extra, r)
	})
}

// Parse reads a list. Errors name the source, and the line if there are several.
func Parse(source, text string) ([]Host, error) {
	var hosts []Host
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		var err error
		if hosts, err = appendLine(hosts, line); err != nil {
			if strings.Contains(text, "\n") {
				source += ":" + strconv.Itoa(i+1)
			}
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	return hosts, nil
}

func appendLine(hosts []Host, line string) ([]Host, error) {
	inRange := false
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool {
		inRange = r == '[' || inRange && r != ']'
		return unicode.IsSpace(r) || r == ',' && !inRange
	}) {
		labels, err := expand(word, maxHosts-len(hosts))
		if err != nil {
			return nil, fmt.Errorf("%q: %w", word, err)
		}
		for _, label := range labels {
			host, err := ParseHost(label)
			if err != nil {
				return nil, err
			}
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

// expand lists the names that word stands for, if they are no more than room.
func expand(word string, room int) ([]string, error) {
	if room < 1 {
		return nil, errTooMany
	}
	before, rest, _ := strings.Cut(word, "[")
	ranges, after, closed := strings.Cut(rest, "]")
	if !closed || isAddress(ranges) {
		return []string{word}, nil
	}
	tails, err := expand(after, room)
	if err != nil {
		return nil, err
	}
	var names []string
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 31)
		last, errLast := strconv.ParseUint(to, 10, 31)
		if errFirst != nil || errLast != nil || first > last {
			return nil, errors.New("a range counts upward, as in n[01-16] or n[1,3,5-7]")
		}
		if uint64(len(names))+(last-first+1)*uint64(len(tails)) > uint64(room) {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			for _, tail := range tails {
				names = append(names, fmt.Sprintf("%s%0*d%s", before, len(from), n, tail))
			}
		}
	}
	return names, nil
}

// ReadFile reads the list in a file, which must name at least one host.
func ReadFile(path string) ([]Host, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(textunicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the host list %s: %w", path, scratch.Cause(err))
	}
	hosts, err := Parse(path, string(data))
	if err == nil && len(hosts) == 0 {
		err = fmt.Errorf("no hosts in %s", path)
	}
	return hosts, err
}

// Exclude drops the hosts that match an unwanted one in all that it spells out,
// so n1 also drops root@n1:2222.
func Exclude(hosts, unwanted []Host) []Host {
	byName := map[string][]Host{}
	for _, host := range unwanted {
		byName[host.Name] = append(byName[host.Name], host)
	}
	return slices.DeleteFunc(hosts, func(host Host) bool {
		return slices.ContainsFunc(byName[host.Name], func(u Host) bool {
			return (u.User == "" || u.User == host.User) && (u.Port == "" || u.Port == host.Port)
		})
	})
}

// Unique drops all but the first mention of each host.
func Unique(hosts []Host) []Host {
	seen := map[Host]bool{}
	return slices.DeleteFunc(hosts, func(host Host) bool {
		repeated := seen[host]
		seen[host] = true
		return repeated
	})
}
