//go:build cluster

package slurm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/testkit"
)

// sameAsLocal runs a job here and on Slurm, and compares the files and counters.
func (u *user) sameAsLocal(output string, args ...string) {
	u.Helper()
	local := testkit.Run(u, u.dir, "", slices.Concat([]string{"streamjob", "-output", output + ".local"}, args)...)
	remote := u.run(0, append(args, "-output", output)...)
	if want, got := u.tree(output+".local"), u.tree(output); !maps.Equal(got, want) {
		u.Errorf("the output differs: %q on Slurm, %q here", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
	if remote.Stderr != local.Stderr {
		u.Errorf("on Slurm:\n%s\nhere:\n%s", remote.Stderr, local.Stderr)
	}
}

// Both phases have more tasks than fit in an array.
func text(u *user) {
	r := rand.New(rand.NewPCG(1, 2))
	var input strings.Builder
	for range 40000 {
		fmt.Fprintf(&input, "w%d \xb5%d\n", r.IntN(500), r.IntN(50))
	}
	u.write("in/words", input.String())
	u.write("lib/map.sh", `#!/bin/sh
awk '{ for (i = 1; i <= NF; i++) print "LongValueSum:" $i "\t1" } END { print "reporter:counter:app,lines," NR >"/dev/stderr" }'
printf 'side\0\377' >"${mapreduce_task_output_dir#file:}/side-$mapreduce_task_partition"
`)
	u.sameAsLocal("out", words("-files lib/map.sh -input in -mapper map.sh -reducer aggregate -numReduceTasks 5 -D mapreduce.input.fileinputformat.split.maxsize=50000")...)
	u.wantFile("out/side-7", "side\x00\xff")

	elements := u.jobs("all", "%F %N")
	arrays, nodes := map[string]int{}, map[string]bool{}
	for _, element := range elements {
		array, node, _ := strings.Cut(element, " ")
		arrays[array]++
		nodes[node] = true
	}
	if slices.Max(slices.Collect(maps.Values(arrays))) != maxArraySize || len(nodes) < 2 {
		u.Errorf("want full arrays on several nodes, got %q", elements)
	}
}

// Random bytes go through typed bytes, SequenceFiles and codecs.
func binary(u *user) {
	r := rand.NewChaCha8([32]byte{3})
	var typed []byte
	for i := range 4000 {
		item := make([]byte, 1+i%200)
		_, _ = r.Read(item)
		typed = append(append(typed, 0, 0, 0, 0, byte(len(item))), item...)
	}
	testkit.Output(u, u.dir, string(typed), "streamjob", "loadtb", "in.seq")
	job := words(`-io typedbytes -inputformat org.apache.hadoop.mapred.SequenceFileInputFormat -mapper cat -reducer cat -numReduceTasks 2
		-D mapreduce.output.fileoutputformat.compress=true -D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec`)
	u.sameAsLocal("gz", append(job, "-input", "in.seq")...)

	// A SequenceFile's sync marker need not be the same twice, so compare the records.
	job = append(job, words("-input in.seq -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat")...)
	testkit.Output(u, u.dir, "", slices.Concat([]string{"streamjob", "-output", "seq.local"}, job)...)
	u.run(0, append(job, "-output", "seq")...)
	got, want := testkit.Output(u, u.dir, "", "streamjob", "dumptb", "seq"), testkit.Output(u, u.dir, "", "streamjob", "dumptb", "seq.local")
	if got != want || len(got) != len(typed) {
		u.Errorf("%d bytes of records on Slurm and %d here, from %d; or they differ", len(got), len(want), len(typed))
	}
}

func retries(u *user) {
	u.write("flaky", `#!/bin/sh
cat
echo reporter:counter:app,runs,1 >&2
echo "attempt ${mapreduce_task_attempt_id##*_} speaks" >&2
[ "${mapreduce_task_attempt_id##*_}" = 1 ]
`)
	u.wantMatch(u.run(0, words("-input in -output out -mapper ./flaky -reducer ./flaky")...).Stderr,
		"runs=2$", "Failed map tasks=1$", "Failed reduce tasks=1$", "Map output records=2$", "^attempt 0 speaks$")
	u.wantFile("out/part-00000", "a\t2\nb\t1\n")
}

func allocation(u *user) {
	u.env = []string{"SLURM_MEM_PER_NODE=4000"} // as inside another job
	u.write("show", "#!/bin/sh\ntr '\\0' ' ' </proc/$PPID/cmdline | grep -o -- '-S [^ ]* --parallel [0-9]*'\n")
	u.run(0, words("-input in -output out -mapper cat -combiner ./show --sbatch", "-p main --mem-per-cpu=150", "--sbatch=--cpus-per-task=2")...)
	u.wantMatch(u.read("out/part-00000"), "^-S 100M --parallel [12]\t")
}

func checks(u *user) {
	unshared := filepath.Join(u.cluster.Unshared, "file")
	u.must(os.WriteFile(unshared, []byte("#!/bin/sh\ncat\n"), 0o777))
	for _, c := range []struct{ args, want string }{
		{"-input in -reducer " + unshared, `on n\d: reducer: .*file`},
		{"-input " + unshared, `on n\d: input .*file: no such file.*must see the input`},
		{"-input in --shared-dir " + u.cluster.Unshared, "cannot write in .*unshared from its node.*--shared-dir"},
		{"-input in --sbatch=--partition=none", "invalid partition"},
	} {
		u.wantMatch(u.run(1, words(c.args, "-output", "out", "-mapper", `sh -c 'touch "$HERE/ran"'`)...).Stderr, c.want)
		u.wantAbsent("ran")
		u.wantAbsent("out")
	}
}

// The nodes do not see the cache, and the output is on another file system than the shared folder.
func cache(u *user) {
	elsewhere, err := os.MkdirTemp("/dev/shm", "")
	u.must(err)
	defer os.RemoveAll(elsewhere)
	u.must(os.Symlink(elsewhere, u.path("far")))
	job := words("--overwrite --shared-dir . -input in -output far/out -mapper cat -reducer cat --cache", filepath.Join(u.cluster.Unshared, "cache"))
	u.run(0, job...)
	u.write("in/b", "c\t3\n")
	u.wantMatch(u.run(0, job...).Stderr, "Launched map tasks=1$", "Reused map tasks=1$")
	u.wantFile("far/out/part-00000", "a\t2\nb\t1\nc\t3\n")
}

func resumeAndReplay(u *user) {
	u.write("reduce", "#!/bin/sh\ncat; echo \"on $SLURMD_NODENAME\" >&2; [ -e \"$HERE/mended\" ]\n")
	job := words("--resume -input in -output out -mapper cat -reducer ./reduce -D mapreduce.reduce.maxattempts=1")
	report := u.run(1, job...).Stderr
	u.wantMatch(report, `reduce task 0 failed on n\d$`, `stderr: on n\d$`)
	u.wantAbsent("out")

	u.write("mended", "")
	lines := strings.Split(strings.TrimSpace(report), "\n")
	replay := testkit.Run(u, "/", "", u.cluster.Inside("env", "HERE="+u.dir, "sh", "-c", lines[len(lines)-1])...)
	u.wantMatch(replay.Stdout, `\Aa\t2\nb\t1\n\z`)
	u.wantMatch(replay.Stderr, `^on n\d$`)
	u.wantAbsent("out")

	u.wantMatch(u.run(0, job...).Stderr, "Reused map tasks=1$")
	u.wantFile("out/part-00000", "a\t2\nb\t1\n")
}
