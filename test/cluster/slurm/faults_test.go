//go:build cluster

package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"pipemr/internal/shell"
	"pipemr/internal/testkit"
)

// stall starts a map-only job whose first mapper hangs, having written part of its
// output. Told to stop, it exits with 0. stall returns the element and its node.
func (u *user) stall(args ...string) (job *background, element, node string) {
	u.write("stall", `#!/bin/sh
if mkdir "$HERE/first" 2>/dev/null; then
	trap 'exit 0' TERM
	echo partial
	echo "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID $SLURMD_NODENAME" >"$HERE/stalled"
	sleep 600 &
	wait
else
	cat
fi
`)
	job = u.start(words("-input in -output out -mapper ./stall -numReduceTasks 0", args...)...)
	u.await("a mapper", func() bool { return strings.HasSuffix(u.read("stalled"), "\n") })
	element, node, _ = strings.Cut(strings.TrimSpace(u.read("stalled")), " ")
	return job, element, node
}

// wantRecovery waits for a stalled job, which must give the whole output.
func (u *user) wantRecovery(job *background, counters ...string) {
	u.Helper()
	u.wantMatch(u.finish(job, "exit status 0"), append(counters, "Map output records=2$")...)
	u.wantFile("out/part-00000", "b\t1\na\t2\n")
	u.wantTidy()
}

func deadNode(u *user) {
	job, _, node := u.stall("--sbatch=--no-requeue")
	u.must(u.cluster.KillNode(node))
	u.wantRecovery(job, "Failed map tasks=1$")
	u.must(u.cluster.ReviveNode(node))
}

func cancelled(u *user) {
	job, element, _ := u.stall()
	u.slurm("scancel", element)
	u.wantRecovery(job, "Failed map tasks=1$")
}

func requeued(u *user) {
	job, element, _ := u.stall("-D", "mapreduce.map.maxattempts=1")
	u.slurm("scontrol", "requeue", element)
	// Slurm would hold it back for two minutes, so that the second start cannot meet the
	// revoked credential or the files of the first. It counts in whole seconds.
	u.await("the first start's end", func() bool { return slices.Contains(u.jobs("PENDING", "%i"), element) })
	time.Sleep(3 * time.Second)
	u.await("the second start", func() bool {
		_, _ = u.cluster.Run("scontrol", "update", "jobid="+element, "starttime=now")
		return u.read("out/part-00000") != ""
	})
	u.wantRecovery(job, "Launched map tasks=1$")
}

func timeLimit(u *user) {
	job, element, _ := u.stall("-D", "mapreduce.map.maxattempts=1", "--sbatch=--time=1")
	u.slurm("scontrol", "update", "jobid="+element, "endtime=now+2")
	u.wantMatch(u.finish(job, "exit status 1"), `map task 0 failed on n\d$`, element+" reached Slurm's time limit.*--time")
	u.wantAbsent("out")
	u.wantTidy()
}

// The runner is frozen, so neither it nor its watchdog acts, as if its machine had died.
func lease(u *user) {
	job, _, _ := u.stall()
	u.must(job.signal(syscall.SIGSTOP))
	long := time.Now().Add(-time.Hour)
	u.must(os.Chtimes(u.path(u.sharedFolders()[0]+"/lease"), long, long))
	u.awaitEmptyQueue()
	u.kill(job)
}

// kill sends SIGKILL to a job, and waits for its watchdog to finish too.
func (u *user) kill(job *background) {
	name := u.jobs("all", "%j")[0]
	u.must(job.signal(syscall.SIGKILL))
	u.finish(job, "signal: killed")
	u.await("the watchdog's end", func() bool {
		return !strings.Contains(testkit.Output(u, "", "", "ps", "-eww", "-o", "args"), "--name="+name)
	})
}

func (u *user) awaitEmptyQueue() {
	u.await("an empty queue", func() bool { return len(u.jobs("PENDING,RUNNING,COMPLETING", "%i")) == 0 })
}

// startBacklog starts a job that has tasks both running and waiting.
func (u *user) startBacklog() *background {
	u.write("in/b", "c\t3\n")
	u.write("hang", "#!/bin/sh\ntouch \"$HERE/running\"; sleep 600\n")
	u.wrap("sbatch", `for word; do shift; case $word in --array=*) word=$word%1; esac; set -- "$@" "$word"; done; real "$@"`)
	job := u.start(words("-input in -output out -mapper ./hang")...)
	u.await("a backlog", func() bool {
		_, err := os.Stat(u.path("running"))
		return err == nil && len(u.jobs("PENDING", "%i")) == 1
	})
	return job
}

func interrupt(u *user) {
	job := u.startBacklog()
	u.must(job.signal(syscall.SIGINT))
	u.finish(job, "signal: interrupt")
	u.wantTidy()
	u.wantAbsent("out")
}

func killed(u *user) {
	job := u.startBacklog()
	u.kill(job)
	u.awaitEmptyQueue()
	u.run(0, words("-input in -output out -mapper cat -numReduceTasks 0")...) // it removes what was left
}

// wrap puts a script before one of Slurm's commands, which it calls as real. It has
// the number of the call in $call.
func (u *user) wrap(program, script string) {
	real, err := exec.LookPath(program)
	u.must(err)
	u.write("wrappers/"+program, fmt.Sprintf("#!/bin/sh\nreal() { %s \"$@\"; }\necho >>\"$0.calls\"; call=$(wc -l <\"$0.calls\")\n%s\n", shell.Quote(real), script))
	u.env = []string{"PATH=" + u.path("wrappers") + ":" + os.Getenv("PATH")}
}

func flakyCommands(u *user) {
	u.wrap("scontrol", "exit 1") // so MaxArraySize is found by refusals
	u.wrap("sbatch", `case $call in
	1) echo 'sbatch: error: Socket timed out' >&2; exit 1 ;;
	2) real "$@"; exit 1 ;;
	4) real "$@" >/dev/null; echo 'sbatch: error: Socket timed out' >&2; exit 1 ;;
	5) exit 0 ;;
	*) echo 'Welcome to the cluster'; real "$@" ;;
esac`)
	u.wrap("squeue", `[ "$call" = 1 ] && exit 0
[ -e "$HERE/reducing" ] && rm "$HERE/reducing" && echo 'slurm_load_jobs error' >&2 && exit 1
real "$@"`)
	u.env = append(u.env, "SQUEUE_PARTITION=other", "SBATCH_WAIT=1")
	for i := range 5 {
		u.write(fmt.Sprint("in/", i), fmt.Sprintf("c\t%d\n", i))
	}
	u.write("map", "#!/bin/sh\necho >>\"$HERE/runs\"; cat\n")
	u.write("reduce", "#!/bin/sh\ntouch \"$HERE/reducing\"; while [ -e \"$HERE/reducing\" ]; do sleep 0.2; done; cat\n")
	u.wantMatch(u.run(0, words("-input in -output out -mapper ./map -reducer ./reduce")...).Stderr,
		"Launched map tasks=6$", "Launched reduce tasks=1$", "warning: sbatch.*trying again$")
	u.wantFile("out/part-00000", "a\t2\nb\t1\nc\t0\nc\t1\nc\t2\nc\t3\nc\t4\n")
	u.wantFile("runs", "\n\n\n\n\n\n")
}
