package slurm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// commandTimeout leaves sbatch time for its own retries when the queue is full.
const commandTimeout = 3 * time.Minute

// client runs Slurm's commands for one job. All its arrays bear one random name, by
// which we find even those whose number sbatch never told us.
type client struct {
	name    string
	options []string // the user's, for sbatch
}

const namePrefix = "pipemr-"

func isJobName(name string) bool { return strings.HasPrefix(name, namePrefix) }

func newClient(options []string) (client, error) {
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return client{}, fmt.Errorf("--slurm needs %s, which is not on PATH; run the job where you submit others", program)
		}
	}
	return client{namePrefix + strings.ToLower(rand.Text()[:12]), options}, nil
}

// environment is ours without what would filter our jobs out of sight, or make
// sbatch wait; and without an allocation of ours, which tasks would take for theirs.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "SQUEUE_") || strings.HasPrefix(name, "SCANCEL_") ||
			name == "SBATCH_WAIT" || name == "SLURM_JOB_NAME" || slices.Contains(allocationVariables, name)
	})
}

func command(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = environment(), time.Second
	return output(cmd)
}

// output returns what a command printed even if it fails, and then its own words as the error.
func output(cmd *exec.Cmd) (string, error) {
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(bytes.TrimSpace(exit.Stderr)) > 0 {
		err = errors.New(strings.ReplaceAll(string(bytes.TrimSpace(exit.Stderr)), "\n", "; "))
	} else if err != nil {
		err = fmt.Errorf("%s: %w", cmd.Args[0], err)
	}
	return string(stdout), err
}

// ours is the arguments with which squeue and scancel select the job's arrays.
func (c client) ours() []string {
	return []string{"--name=" + c.name, "--user=" + strconv.Itoa(os.Getuid())}
}

// maxArraySize is the cluster's limit, or Slurm's default if it will not tell.
func maxArraySize(ctx context.Context) int {
	config, _ := command(ctx, "scontrol", "show", "config") // an array that is too large is refused, and then halved
	size := 0
	for _, match := range regexp.MustCompile(`(?:MaxArraySize *= *|max_array_tasks=)(\d+)`).FindAllStringSubmatch(config, -1) {
		if n, _ := strconv.Atoi(match[1]); size == 0 || n < size {
			size = n
		}
	}
	return cmp.Or(size, 1001)
}

// submit queues an array of script, and returns Slurm's number for it. An error
// does not prove that nothing was queued.
func (c client) submit(ctx context.Context, size int, script ...string) (id string, err error) {
	stdout, err := command(ctx, "sbatch", slices.Concat(c.options, []string{
		"--parsable", "--job-name=" + c.name, fmt.Sprintf("--array=0-%d", size-1),
		"--chdir=/", "--output=" + os.DevNull, "--error=" + os.DevNull}, script)...)
	// A site's wrapper may print more than sbatch does.
	if found := regexp.MustCompile(`(?m)^(\d+)(?:;.*)?$`).FindAllStringSubmatch(stdout, -1); found != nil {
		return found[len(found)-1][1], nil
	}
	return "", cmp.Or(err, fmt.Errorf("sbatch printed %q instead of a job's number", stdout))
}

// cancel ends the job's elements: those given, or else all.
func (c client) cancel(ctx context.Context, elements ...string) error {
	_, err := command(ctx, "scancel", append(c.ours(), elements...)...)
	return err
}

// element is what Slurm says of one element of an array.
type element struct {
	array, state, node, reason string
	status                     syscall.WaitStatus // of the script
}

// ended is false for a state that we do not know, so that we wait rather than guess.
func (e element) ended() bool {
	return slices.Contains([]string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "BOOT_FAIL", "DEADLINE"}, e.state)
}

func elementID(array string, index int) string { return fmt.Sprintf("%s_%d", array, index) }

// list gives the job's elements by their IDs. Slurm forgets an element some minutes
// after its end, or at once if it never started.
func (c client) list(ctx context.Context) (map[string]element, error) {
	stdout, err := command(ctx, "squeue", append(c.ours(), "--noheader", "--all", "--array", "--states=all",
		"--Format=ArrayJobID:0|,ArrayTaskID:0|,State:0|,exit_code:0|,NodeList:0|,Reason:0")...)
	if err != nil {
		return nil, err
	}
	elements := map[string]element{}
	for line := range strings.Lines(stdout) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 6)
		if len(fields) < 6 {
			continue // a heading, such as the cluster's name
		}
		if index, err := strconv.Atoi(fields[1]); err == nil {
			elements[elementID(fields[0], index)] = element{array: fields[0], state: fields[2], status: parseStatus(fields[3]), node: fields[4], reason: fields[5]}
		}
	}
	return elements, nil
}

// parseStatus reads a wait status, which newer versions print as CODE:SIGNAL.
func parseStatus(text string) syscall.WaitStatus {
	code, signal, apart := strings.Cut(text, ":")
	status, _ := strconv.Atoi(code) // it only improves a message
	if n, _ := strconv.Atoi(signal); apart {
		status = status<<8 | n
	}
	return syscall.WaitStatus(status)
}

// watchdog is a process that cancels the job's elements if we die, even by SIGKILL.
type watchdog struct {
	process *exec.Cmd
	leash   *os.File
}

// watchdogScript asks twice, since an sbatch of ours may still have been under way.
const watchdogScript = `read -r _ && exit
for pause in 0 5 60 60 60 60; do
	sleep "$pause"
	scancel "$@" && [ "$pause" != 0 ] && exit
done`

func (c client) startWatchdog() (*watchdog, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	process := exec.Command("/bin/sh", append([]string{"-c", watchdogScript, "pipemr-watchdog"}, c.ours()...)...)
	// In a session of its own, it is spared what kills our process group.
	process.Stdin, process.Dir, process.Env, process.SysProcAttr = theirs, "/", environment(), &syscall.SysProcAttr{Setsid: true}
	if err := process.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return &watchdog{process, ours}, nil
}

// dismiss ends the watchdog, which has nothing left to do.
func (w *watchdog) dismiss() {
	_, _ = w.leash.WriteString("\n") // it may have been killed
	_, _ = w.leash.Close(), w.process.Wait()
}

// unleash has the watchdog go on trying to cancel, after we have gone.
func (w *watchdog) unleash() { _ = w.leash.Close() }
