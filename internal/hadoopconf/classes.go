package hadoopconf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pipemr/internal/compress"
)

const (
	hadoop = "org.apache.hadoop."
	lib    = hadoop + "mapred.lib."
	codecs = hadoop + "io.compress."
)

// packages are those in which Hadoop's two APIs keep the classes that we have.
var packages = []string{"", lib, hadoop + "mapred.", hadoop + "streaming.",
	hadoop + "mapreduce.lib.partition.", hadoop + "mapreduce.lib.input.", hadoop + "mapreduce.lib.output."}

// class returns which of the short names a class name means. No name means the first.
func (b *builder) class(option, name string, choices ...string) string {
	if name = strings.TrimSpace(name); name == "" {
		return choices[0]
	}
	cut := strings.LastIndexByte(name, '.') + 1
	if slices.Contains(packages, name[:cut]) && slices.Contains(choices, name[cut:]) {
		return name[cut:]
	}
	b.fail(fmt.Errorf("%s: there is no Java here, and the class %s is not built in; those that are: %s",
		option, name, strings.Join(choices, ", ")))
	return choices[0]
}

var builtinClasses = map[string]Builtin{
	"IdentityMapper":          Identity,
	"IdentityReducer":         Identity,
	"TokenCountMapper":        Tokens,
	"LongSumReducer":          LongSum,
	"FieldSelectionMapReduce": Fields,
}

// LooksLikeClass reports whether a program that cannot be found was probably
// meant as a Java class.
func LooksLikeClass(program string) bool {
	matched, _ := regexp.MatchString(`^([a-z_][a-z0-9_]*\.)+[A-Z][\w$]+$`, program)
	return matched
}

func (b *builder) codec() *compress.Codec {
	class := strings.TrimSpace(b.get(outputCodec))
	codec := compress.ByClass(class)
	if codec == nil {
		var classes []string
		for _, name := range compress.Names() {
			classes = append(classes, strings.TrimPrefix(compress.ByName(name).Class, codecs))
		}
		b.invalid(outputCodec, fmt.Errorf("the class %s is not built in; the codecs, in %s, are %s",
			class, strings.TrimSuffix(codecs, "."), strings.Join(classes, ", ")))
	}
	return codec
}
