package job

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/kballard/go-shellquote"

	"pipemr/internal/child"
)

// namedFiles lists the files and programs that a command names, for its fingerprint.
// One too many costs at most a miss, whereas one too few gives a stale result.
func (p *Plan) namedFiles(argv []string) (paths []string) {
	add := func(path string) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/") && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	setup := child.Setup{Dir: p.Files.Caller, Env: p.env}
	for _, name := range possibleNames(argv) {
		if program, err := setup.Resolve([]string{name}); err == nil {
			add(program.Path)
		}
		source, _ := p.Files.Source(name)
		add(source)
	}
	return paths
}

// possibleNames is a command's words, the words inside those, as in
// sh -c 'python3 m.py', and the values of options, as in --table=t.csv or -fm.awk.
func possibleNames(argv []string) []string {
	words := slices.Clone(argv)
	for _, word := range argv[1:] {
		words = slices.Concat(words, shellWords(word), looseWords(word))
	}
	names := slices.Clone(words)
	for i, word := range words {
		// Python runs a folder by its __main__.py, and -m names a module, not its file.
		names = append(names, word+"/__main__.py")
		if i > 0 && words[i-1] == "-m" {
			module := strings.ReplaceAll(word, ".", "/")
			names = append(names, module+".py", module+"/__main__.py")
		}
		if _, value, ok := strings.Cut(word, "="); ok {
			names = append(names, value)
		}
		if len(word) > 2 && word[0] == '-' && word[1] != '-' {
			names = append(names, word[2:])
		}
	}
	return names
}

// shellToken matches a word with its quotes, or a > outside them.
var shellToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;|&<>()])+|>`)
})

// shellWords cuts text as a shell would. What follows a > is written, not read.
func shellWords(text string) (words []string) {
	written := false
	for _, token := range shellToken().FindAllString(text, -1) {
		if token != ">" && !written {
			unquoted, _ := shellquote.Split(token) // what is malformed names nothing
			words = append(words, unquoted...)
		}
		written = token == ">"
	}
	return words
}

// looseWords is shellWords for text that is quoted again, or is in another language.
func looseWords(text string) (words []string) {
	for i, section := range strings.Split(text, ">") {
		inner := strings.FieldsFunc(section, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("=,;|&<()'\"`", r) })
		words = append(words, inner[min(i, 1, len(inner)):]...)
	}
	return words
}
