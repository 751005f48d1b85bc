package hadoopconf

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"pipemr/internal/fieldsel"
	"pipemr/internal/format"
	"pipemr/internal/writable"
)

const noReducer = "NONE"

var protocols = map[string]format.Name{
	"": format.Text, "text": format.Text, "keyonlytext": format.Keys, "rawbytes": format.RawBytes, "typedbytes": format.TypedBytes,
}

func (b *builder) protocol(name string) format.Spec {
	value := strings.TrimSpace(b.get(name))
	form, ok := protocols[strings.ToLower(value)]
	if !ok {
		b.invalid(name, fmt.Errorf("unknown protocol %q; choose from text, keyonlytext, rawbytes, typedbytes", value))
	}
	return format.Spec{Name: form}
}

// toProgram completes the form in which a program is given pairs.
func (b *builder) toProgram(spec format.Spec, separator string) format.Spec {
	if spec.Name == format.Text {
		spec.Sep, spec.Trailing = b.separator(separator, ""), true
	}
	spec.VInt = spec.Name == format.RawBytes
	return spec
}

// fromProgram is the form in which a program's output is read.
func (b *builder) fromProgram(protocol, separator, fields string) format.Spec {
	spec := b.protocol(protocol)
	spec.CR = spec.Name.IsLines()
	if spec.Name == format.Text {
		spec.Sep, spec.Fields = b.separator(separator, ""), b.count(fields, 0, 0)
	}
	return spec
}

// step reads an option that names a command or one of some classes. With neither,
// it is the first class.
func (b *builder) step(option, selection string, classes ...string) (step Step) {
	text := b.line.first(option)
	step.Command = splitCommand(text)
	if len(step.Command) > 0 && !strings.HasPrefix(step.Command[0], hadoop) {
		b.warnOfShell(option, text)
		// A path that is also given to -file means the shipped copy.
		program := path.Clean(step.Command[0])
		if slices.ContainsFunc(b.line.values["file"], func(file string) bool { return path.Clean(file) == program }) {
			step.Command[0] = path.Base(program)
		}
		return step
	}
	step = Step{Builtin: builtinClasses[b.class("-"+option, text, classes...)]}
	if step.Builtin == Fields {
		step.Selection, step.Separator = cmp.Or(b.get(selection), "0-:"), b.separator(selectionSeparator, "\t")
		if _, err := fieldsel.Parse(step.Selection); err != nil {
			b.invalid(selection, err)
		}
	}
	return step
}

// mapSide sets the input and the mapper, whose needs decide how the input is read.
func (b *builder) mapSide(job *Job) {
	var plainText bool
	job.Input, plainText = b.input()
	job.Mapper = b.step("mapper", mapSelection, "IdentityMapper", "TokenCountMapper", "FieldSelectionMapReduce")
	mapper, offsets := &job.Mapper, job.Input.Format.Name == format.Offsets
	if mapper.Command != nil {
		mapper.Out = b.fromProgram(mapOutput, mapOutputSeparator, mapKeyFields)
		mapper.In = b.protocol(mapInput)
		if mapper.In.Name == format.Text && b.flag(ignoreKey, plainText) || mapper.In.Name == format.Keys && offsets && !job.Input.Sniff {
			mapper.In.Name = format.Values
		}
		mapper.In = b.toProgram(mapper.In, mapInputSeparator)
	}
	// Lines that need no offsets pass to the mapper as they are.
	if offsets && (mapper.In.Name == format.Values || mapper.Builtin == Tokens || mapper.Builtin == Fields && plainText) {
		job.Input.Format.Name = format.Values
	}
}

func (b *builder) reduceSide(job *Job) {
	if strings.EqualFold(b.line.first("reducer"), "aggregate") {
		limit := b.count(maxUniqueValues, 0, 0)
		job.Reducer = Step{Builtin: Aggregate, MaxUnique: limit}
		job.Combiner = &Step{Builtin: AggregateCombine, MaxUnique: limit}
		if b.line.has("combiner") {
			b.warn("-combiner has no effect, since -reducer aggregate has its own")
		}
		return
	}
	job.Reducer = b.reduceStep("reducer")
	combiner := b.reduceStep("combiner")
	if combiner.Builtin == Identity {
		return
	}
	// The combiner's keys must stay as long as the mapper's, or their order is lost.
	if out, mapped := &combiner.Out, job.Mapper.Out; out.Name == format.Text && out.Separator() == mapped.Separator() {
		out.Fields = max(out.Fields, mapped.Fields)
	}
	job.Combiner = &combiner
}

func (b *builder) reduceStep(option string) Step {
	step := b.step(option, reduceSelection, "IdentityReducer", "LongSumReducer", "FieldSelectionMapReduce")
	if step.Command != nil {
		step.In = b.toProgram(b.protocol(reduceInput), reduceInputSeparator)
		step.Out = b.fromProgram(reduceOutput, reduceOutputSeparator, reduceKeyFields)
	}
	return step
}

// Shuffle is the form in which pairs travel from map tasks to reduce tasks, given
// that of the input, with the kinds that a SequenceFile's header gave.
func (j *Job) Shuffle(input format.Spec) format.Spec {
	switch j.Mapper.Builtin {
	case Identity:
		return format.Pairs(input.Kinds())
	case Tokens:
		return format.Pairs(writable.Text, writable.Long)
	}
	return format.Pairs(j.Mapper.Out.Kinds())
}

// keysOnly reports whether the records that reach the output have no value at all.
func (j *Job) keysOnly() bool {
	if j.Reducers > 0 && j.Reducer.Builtin != Identity {
		return j.Reducer.Out.Name == format.Keys
	}
	// A combiner may give values to keys that had none.
	return j.Mapper.Out.Name == format.Keys && (j.Combiner == nil || j.Combiner.Out.Name == format.Keys)
}
