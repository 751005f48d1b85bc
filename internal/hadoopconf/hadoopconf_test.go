package hadoopconf

import (
	"slices"
	"strings"
	"testing"
)

func build(args ...string) (*Job, error) {
	line, _, err := Scan(append([]string{"-input", "in", "-output", "out"}, args...))
	if err != nil {
		return nil, err
	}
	return line.Job()
}

func mustBuild(t *testing.T, args ...string) *Job {
	t.Helper()
	job, err := build(args...)
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return job
}

func TestScanLeavesOurFlags(t *testing.T) {
	line, rest, err := Scan(strings.Fields("--quiet -input a b --jobs 2 --input=c -Dx=1 --other -p --cache=d -lazyOutput"))
	if want := strings.Fields("--quiet --jobs 2 --other -p --cache=d"); err != nil || !slices.Equal(rest, want) {
		t.Fatalf("rest is %q, %v; want %q", rest, err, want)
	}
	if got := line.values["input"]; !slices.Equal(got, []string{"a", "b", "c"}) || line.first("D") != "x=1" || !line.has("lazyOutput") {
		t.Errorf("values are %q", line.values)
	}
}

func TestSplitCommand(t *testing.T) {
	for command, want := range map[string][]string{
		`a'b'c`:                 {"a", "b", "c"},
		`  x "it's" '' 'a "b' `: {"x", "it's", `a "b`},
		"a\\ b\tc":              {`a\`, "b\tc"},
		`x 'open end`:           {"x", "open end"},
	} {
		if got := splitCommand(command); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", command, got, want)
		}
	}
}

func TestPrecedence(t *testing.T) {
	for args, want := range map[string]int{
		"-D mapreduce.job.reduces=2 -D mapred.reduce.tasks=3":       2,
		"-D mapred.reduce.tasks=3 -D mapreduce.job.reduces=2":       2,
		"-jobconf mapred.reduce.tasks=3 -D mapreduce.job.reduces=2": 3,
		"-D mapreduce.job.reduces=2 -D mapreduce.job.reduces=":      1,
		"-numReduceTasks 5 -numReduceTasks 6":                       5,
		"-numReduceTasks 5 -reducer NONE":                           0,
		"-D n=7 -D mapreduce.job.reduces=${n}":                      7,
	} {
		if got := mustBuild(t, strings.Fields(args)...).Reducers; got != want {
			t.Errorf("%s gives %d reducers, want %d", args, got, want)
		}
	}
}

func TestVariables(t *testing.T) {
	env := mustBuild(t, "-D", "a=1", "-D", "é.b=${a}${no}${a}", "-D", "c=${mapred.reduce.tasks}$${a}", "-D", "mapred.job.name=n").Settings()
	for _, want := range []string{"__b=1${no}${a}", "c=1$1", "mapreduce_job_name=n", "mapreduce_task_timeout=600000"} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is not in %q", want, env)
		}
	}
	if env := mustBuild(t, "-D", "a=12345", "-D", "stream.jobconf.truncate.limit=3").Settings(); !slices.Contains(env, "a=123") {
		t.Errorf("a is not cut in %q", env)
	}
	job := mustBuild(t, "-cmdenv", "map_input_file=mine")
	if env := job.TaskEnv(AttemptID{}, "/out", &MapInput{Path: "/in"}); slices.Contains(env, "map_input_file=file:/in") || !slices.Contains(env, "mapreduce_map_input_file=file:/in") {
		t.Errorf("-cmdenv does not win alone in %q", env)
	}
}

func TestSplitSize(t *testing.T) {
	const mib = 1 << 20
	for args, want := range map[string]int64{
		"":                                  32 * mib,
		"-D mapred.min.split.size=67108864": 64 * mib,
		"-D mapred.max.split.size=67108864": 64 * mib,
		"-D mapred.map.tasks=100":           10 * mib,
		"-D mapred.map.tasks=1":             128 * mib,
		"-D dfs.blocksize=1m":               mib,
	} {
		if got := mustBuild(t, strings.Fields(args)...).Input.SplitSize(1000 * mib); got != want {
			t.Errorf("%q gives %d, want %d", args, got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	const comparator = "-D mapred.output.key.comparator.class=KeyFieldBasedComparator "
	for args, want := range map[string]string{
		"-mapper cat -D mapred.job.name=x -D my.own=1 -D mapred.output.key.class=Text": "",
		comparator + "-D mapred.text.key.comparator.options=-k1,1nr":                   "",
		comparator + "-D mapred.text.key.comparator.options=-n1,1":                     "-n1,1 is ignored",
		"-D mapreduce.partition.keycomparator.options=-nr":                             "without mapreduce.job.output.key.comparator.class=",
		"-D num.key.fields.for.partition=1":                                            "without -partitioner",
		`-mapper cat -D stream.map.output.field.separator=\t`:                          `write $'\t'`,
		"-D stream.map.output.field.separator=":                                        "is empty",
		"-D stream.num.map.output.key.field=2":                                         "did you mean stream.num.map.output.key.fields?",
		"-D mapred.output.compression.codec=x":                                         "without mapreduce.output.fileoutputformat.compress=true",
		"-D mapreduce.map.speculative=true -D mapred.max.map.failures.percent=5":       "mapred.max.map.failures.percent, mapreduce.map.speculative",
		"-D mapred.output.compress=yes":                                                "write true or false",
		"-D novalue":                                                                   "write NAME=VALUE",
		"-mapper a -mapper b":                                                          "the first counts: a",
		"-combiner cat -reducer NONE":                                                  "-combiner has no effect",
		"-libjars x.jar":                                                               "no Java",
	} {
		warnings := mustBuild(t, strings.Fields(args)...).Warnings
		if want == "" && len(warnings) > 0 || want != "" && (len(warnings) != 1 || !strings.Contains(warnings[0], want)) {
			t.Errorf("%s warns %q, want %q", args, warnings, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"-D mapred.output.key.comparator.class=KeyFieldBasedComparator -D mapred.text.key.comparator.options=-k1,1g": `invalid key "-k1,1g"`,
		"-D mapred.output.key.comparator.class=my.Order":                                                             "my.Order is not built in",
		"-mapper org.apache.hadoop.mapred.lib.RegexMapper":                                                           "RegexMapper is not built in",
		"-numReduceTasks -1":                          "too small",
		"-D a=x${b} -D b=x${a}":                       "refer to itself",
		"-cacheFile data":                             "needs a name",
		"-files data#../up":                           "cannot be a name",
		"-inputreader StreamXmlRecordReader,begin=<a": "needs both marks",
		"-input= -mapper cat":                         "-input has an empty value",
		"-conf absent.xml":                            "no such file",
		"-mapper -reducer cat":                        "-mapper needs a value",
	} {
		if _, err := build(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", args, err, want)
		}
	}
}
