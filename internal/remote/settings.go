package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"pipemr/internal/hostlist"
)

// settings is the ssh configuration of one host: the lines of "ssh -G" by keyword.
type settings map[string][]string

// get returns a keyword's value, where "none" is none.
func (s settings) get(keyword string) string {
	if values := s[keyword]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

func (s settings) isOn(keyword string) bool {
	return s.get(keyword) == "yes" || s.get(keyword) == "true"
}

func (s settings) isOff(keyword string) bool {
	return slices.Contains([]string{"no", "false", "off"}, s.get(keyword))
}

func (s settings) number(keyword string) int {
	n, _ := strconv.Atoi(s.get(keyword))
	return n
}

func (s settings) seconds(keyword string) time.Duration {
	return time.Duration(s.number(keyword)) * time.Second
}

func (s settings) address() string { return net.JoinHostPort(s.get("hostname"), s.get("port")) }

// allowed keeps those of the names that a keyword's list holds, if it is set.
func (s settings) allowed(keyword string, names []string) []string {
	list := strings.Split(s.get(keyword), ",")
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return s.get(keyword) != "" && !slices.Contains(list, name)
	})
}

var localUser = sync.OnceValue(func() user.User {
	if current, err := user.Current(); err == nil {
		return *current
	}
	return user.User{Uid: strconv.Itoa(os.Getuid()), Username: os.Getenv("LOGNAME"), HomeDir: os.Getenv("HOME")}
})

// tokens expands the % tokens that "ssh -G" leaves in.
func (s settings) tokens(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	return strings.NewReplacer("%%", "%", "%h", s.get("hostname"), "%p", s.get("port"), "%r", s.get("user"),
		"%n", s.get("host"), "%k", cmp.Or(s.get("hostkeyalias"), s.get("host")), "%l", local, "%L", short,
		"%d", localUser().HomeDir, "%u", localUser().Username, "%i", localUser().Uid).Replace(text)
}

// path expands ~, % tokens and ${VARIABLE} in a file's name.
func (s settings) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = "%d/" + rest
	}
	if name = s.tokens(name); strings.Contains(name, "${") {
		name = os.ExpandEnv(name)
	}
	return name
}

// paths splits a list of files. "ssh -G" does not quote them, so a word that
// cannot begin an absolute name continues the one before.
func (s settings) paths(keyword string) []string {
	var names []string
	for _, word := range strings.Fields(s.get(keyword)) {
		if last := len(names) - 1; last >= 0 && !strings.ContainsAny(word[:1], "/~%") && !isFile(names[last]) {
			names[last] += " " + word
		} else {
			names = append(names, s.path(word))
		}
	}
	return names
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

var sshProgram = sync.OnceValues(func() (string, error) {
	if os.Getenv("PATH") == "" { // the configuration counts under env -i too
		return exec.LookPath("/usr/bin/ssh")
	}
	return exec.LookPath("ssh")
})

// readSettings asks ssh how it would reach host with these options, and which
// files it read to decide.
func readSettings(ctx context.Context, host hostlist.Host, options []string) (s settings, files []string, err error) {
	// The first value wins, so what the host's entry spells out goes first.
	if host.User != "" {
		options = append([]string{"-l", host.User}, options...)
	}
	if host.Port != "" {
		options = append([]string{"-p", host.Port}, options...)
	}
	program, err := sshProgram()
	if err != nil {
		s, err = settingsWithoutSSH(host.Name, options)
		return s, nil, err
	}
	var log strings.Builder
	ssh := exec.CommandContext(ctx, program, slices.Concat([]string{"-G"}, options, []string{"-v", "--", host.Name, "true"})...)
	ssh.Stderr = &log
	out, err := ssh.Output()
	complaint := ""
	for line := range strings.Lines(log.String()) {
		if file, ok := strings.CutPrefix(line, "debug1: Reading configuration data "); ok {
			files = append(files, strings.TrimRight(file, "\r\n"))
		} else if !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH") {
			complaint = cmp.Or(complaint, strings.TrimSpace(line))
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the ssh configuration: %s", cmp.Or(complaint, err.Error()))
	}
	s = make(settings, 100)
	for line := range strings.SplitSeq(string(out), "\n") {
		keyword, value, _ := strings.Cut(line, " ")
		s[keyword] = append(s[keyword], value)
	}
	s["host"] = []string{host.Name}
	return s, files, nil
}

// settingsWithoutSSH stands in where ssh is not installed: the options that need
// no configuration file, and then ssh's defaults.
func settingsWithoutSSH(name string, options []string) (settings, error) {
	keywords := map[string]string{"-i": "identityfile", "-l": "user", "-p": "port", "-J": "proxyjump", "-o": ""}
	s := settings{"host": {name}}
	for len(options) > 0 {
		flag := options[0][:min(2, len(options[0]))]
		keyword, known := keywords[flag]
		value := options[0][len(flag):]
		if options = options[1:]; value == "" && len(options) > 0 {
			value, options = options[0], options[1:]
		}
		if !known {
			return nil, fmt.Errorf("the option %s needs ssh, which is not installed; without it only -i, -l, -p, -J and -o work", flag)
		} else if flag == "-o" {
			keyword, value, _ = strings.Cut(value, "=")
			keyword = strings.ToLower(keyword)
		}
		s[keyword] = append(s[keyword], value)
	}
	for keyword, values := range (settings{
		"hostname": {strings.ToLower(name)}, "port": {"22"}, "user": {localUser().Username},
		"identityfile":         {"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"},
		"userknownhostsfile":   {"~/.ssh/known_hosts"},
		"globalknownhostsfile": {"/etc/ssh/ssh_known_hosts"},
	}) {
		if s[keyword] == nil {
			s[keyword] = values
		}
	}
	return s, nil
}

// configFileOption picks -F out of options: it is all that ssh passes on to a jump host.
func configFileOption(options []string) []string {
	for i, option := range options {
		if option == "-F" && i+1 < len(options) {
			return options[i : i+2]
		} else if strings.HasPrefix(option, "-F") {
			return options[i : i+1]
		}
	}
	return nil
}
