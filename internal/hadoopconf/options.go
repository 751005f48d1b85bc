package hadoopconf

import (
	"fmt"
	"slices"
	"strings"
)

// arity says which words after an option belong to it.
type arity uint8

const (
	none     arity = iota
	single         // one word; given twice, the first counts
	repeated       // one word each time
	several        // every word up to the next option, each time
)

// Option is one of Hadoop's command-line options.
type Option struct {
	Name  string // without its hyphen
	Value string // a name for its value
	Help  string
	arity arity
}

// Options lists Hadoop's generic and streaming options, for the help.
var Options = []Option{
	{"input", "PATH...", "Files, folders, globs or comma lists of them. Required; repeatable.", several},
	{"output", "DIR", "The folder to create. Required.", single},
	{"mapper", "CMD", "The map command, run without a shell, or a built-in class. Without it, each line is keyed by its offset.", single},
	{"combiner", "CMD", "A command that may reduce parts of a map task's output.", single},
	{"reducer", "CMD", "The reduce command, a built-in class, aggregate, or NONE for a map-only job.", single},
	{"numReduceTasks", "N", "The number of reducers and part files (default 1). With 0 nothing is sorted.", single},
	{"D", "NAME=VALUE", "Set a property, by its new or old name. Repeatable.", repeated},
	{"conf", "FILE", "Read properties from an XML file. Repeatable.", repeated},
	{"cmdenv", "NAME=VALUE", "Set a variable for the tasks. Repeatable.", repeated},
	{"files", "LIST", "Files or folders for the tasks' folder, each as PATH or PATH#NAME.", repeated},
	{"archives", "LIST", "The same for zip, jar, tar and tar.gz files, which are unpacked.", repeated},
	{"inputformat", "CLASS", "TextInputFormat (default), KeyValueTextInputFormat, NLineInputFormat, CombineTextInputFormat, SequenceFileInputFormat, SequenceFileAsTextInputFormat or AutoInputFormat.", single},
	{"inputreader", "SPEC", "StreamXmlRecordReader,begin=MARK,end=MARK.", single},
	{"outputformat", "CLASS", "TextOutputFormat (default), SequenceFileOutputFormat or NullOutputFormat.", single},
	{"partitioner", "CLASS", "HashPartitioner (default), KeyFieldBasedPartitioner or TotalOrderPartitioner.", single},
	{"io", "PROTOCOL", "What the commands read and write: text, keyonlytext, rawbytes or typedbytes.", single},
	{"lazyOutput", "", "Write no part file without records.", none},
	{"file", "PATH...", "The older form of -files.", several},
	{"cacheFile", "URI#NAME...", "Another older form of -files.", several},
	{"cacheArchive", "URI#NAME...", "The older form of -archives.", several},
	{"jobconf", "NAME=VALUE", "The older form of -D, which it overrides.", several},
	{"verbose", "", "Print each task's commands as it starts.", none},
	{"debug", "", "The same as -verbose.", none},
	{"fs", "URI", "The default file system; only file:/// is there.", single},
	{"jt", "local", "Accepted without effect.", single},
	{"libjars", "LIST", "Accepted without effect.", repeated},
	{"mapdebug", "CMD", "Accepted without effect.", single},
	{"reducedebug", "CMD", "Accepted without effect.", single},
	{"background", "", "Accepted without effect.", none},
}

// Action is what a command line asks for.
type Action string

// The actions.
const (
	RunJob Action = ""
	Dump   Action = "dumptb"
	Load   Action = "loadtb"
)

// CommandLine is Hadoop's share of the arguments.
type CommandLine struct {
	Action Action
	path   string // the operand of Dump and Load
	values map[string][]string
}

// Scan takes Hadoop's options out of args, wherever they stand. It returns the
// rest: -j, the flags with two hyphens that are not Hadoop's, and their values.
func Scan(args []string) (line *CommandLine, rest []string, err error) {
	line = &CommandLine{values: map[string][]string{}}
	for afterFlag := false; len(args) > 0; {
		word := args[0]
		args = args[1:]
		option, attached, known := findOption(word)
		mayBeValue := afterFlag
		afterFlag = false
		switch {
		case known:
			values := attached
			if attached == nil {
				if values, err = option.take(args); err != nil {
					return nil, nil, err
				}
				args = args[len(values):]
			}
			line.values[option.Name] = append(line.values[option.Name], values...)
		case word == "-help", word == "-info", word == "--info", word == "-h":
			rest = append(rest, "--help")
		case line.Action == RunJob && (Action(word) == Dump || Action(word) == Load):
			line.Action = Action(word)
		case strings.HasPrefix(word, "--"):
			rest, afterFlag = append(rest, word), !strings.Contains(word, "=")
		case strings.TrimRight(word, "0123456789") == "-j":
			rest, afterFlag = append(rest, word), word == "-j"
		case mayBeValue:
			rest = append(rest, word)
		case line.Action != RunJob && line.path == "":
			line.path = word
		case word == "streamjob" && len(line.values) == 0: // the streaming jar's own name for RunJob
		default:
			return nil, nil, unexpected(word)
		}
	}
	return line, rest, nil
}

// findOption recognizes -name, --name, -name=VALUE and -DNAME=VALUE.
func findOption(word string) (option Option, attached []string, known bool) {
	name, isOption := strings.CutPrefix(word, "-")
	if property, ok := strings.CutPrefix(name, "D"); ok && property != "" {
		name = "D=" + property
	}
	name, value, hasValue := strings.Cut(strings.TrimPrefix(name, "-"), "=")
	i := slices.IndexFunc(Options, func(o Option) bool { return o.Name == name })
	if !isOption || i < 0 || hasValue && Options[i].arity == none {
		return Option{}, nil, false
	}
	if hasValue {
		attached = []string{value}
	}
	return Options[i], attached, true
}

// take returns the option's values from the start of args.
func (o Option) take(args []string) ([]string, error) {
	if o.arity == none {
		return nil, nil
	}
	n := min(1, len(args))
	if n == 1 {
		if _, _, isOption := findOption(args[0]); isOption {
			n = 0
		}
	}
	if n == 0 {
		return nil, fmt.Errorf("-%s needs a value: -%[1]s %s", o.Name, o.Value)
	}
	for o.arity == several && n < len(args) && !strings.HasPrefix(args[n], "-") {
		n++
	}
	return args[:n], nil
}

func unexpected(word string) error {
	const quoting = "a command with arguments needs quotes, as in -mapper 'cut -f1'"
	if strings.TrimSpace(word) == "" {
		return fmt.Errorf("unexpected argument %q; is there a space after a backslash that ends a line?", word)
	} else if !strings.HasPrefix(word, "-") {
		return fmt.Errorf("unexpected argument %q; %s", word, quoting)
	}
	var names []string
	for _, option := range Options {
		names = append(names, "-"+option.Name)
	}
	if meant := nearest(word, slices.Values(names)); meant != "" {
		return fmt.Errorf("unknown option %s; did you mean %s?", word, meant)
	}
	return fmt.Errorf("unknown option %s; see streamjob --help; %s", word, quoting)
}

func (c *CommandLine) has(name string) bool {
	_, given := c.values[name]
	return given
}

func (c *CommandLine) first(name string) string {
	if values := c.values[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// splitCommand cuts a command into words as Hadoop does: at spaces outside quotes
// and at every opening or closing quote. Empty words vanish.
func splitCommand(command string) (words []string) {
	var quote byte
	start := 0
	for i := 0; i <= len(command); i++ {
		switch {
		case i == len(command), quote == 0 && command[i] == ' ':
		case quote == 0 && (command[i] == '\'' || command[i] == '"'):
			quote = command[i]
		case quote != 0 && command[i] == quote:
			quote = 0
		default:
			continue
		}
		if start < i {
			words = append(words, command[start:i])
		}
		start = i + 1
	}
	return words
}
