// Package testkit gives tests the built commands and the programs they need.
package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Root is the top folder of the checkout.
var Root = sync.OnceValue(func() string {
	goMod, _ := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// Main is a TestMain for tests that run the commands: it builds them and puts
// them first on PATH.
func Main(m *testing.M) {
	if out, err := exec.Command("make", "-s", "-C", Root(), "build").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "make build: %v\n%s", err, out)
		os.Exit(1)
	}
	_ = os.Setenv("PATH", filepath.Join(Root(), "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	_ = os.Setenv("LC_ALL", "C")
	// Children inherit the ignoring of a signal, as under nohup, but not its handler.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	os.Exit(m.Run())
}

// Skipper is a test that can be skipped or failed.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Missing skips the test with a reason, or fails it in CI, where nothing may be missing.
func Missing(t Skipper, reason string) {
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Need calls Missing unless all the programs are installed.
func Need(t Skipper, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, program+" is not installed")
		}
	}
}

// NeedGNUSort is Need for the sort that tests take as their oracle.
func NeedGNUSort(t Skipper) {
	if version, _ := exec.Command("sort", "--version").Output(); !bytes.Contains(version, []byte("GNU")) {
		Missing(t, "sort is not GNU's")
	}
}

// Pick returns one of the choices at random.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Scripts runs each transcript in dir. Beside testscript's own commands they
// have "need PROGRAM..." and "status N PROGRAM [ARG...]", and $ROOT.
func Scripts(t *testing.T, dir string) {
	type testKey struct{}
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", Root())
			env.Setenv("LC_ALL", "C")
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"need": func(ts *testscript.TestScript, _ bool, args []string) {
				Need(ts.Value(testKey{}).(Skipper), args...)
			},
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := fmt.Sprint(exitStatus(ts.Exec(args[1], args[2:]...))); got != args[0] {
					ts.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
	})
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// Result is what a program did.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a program in dir with the given standard input.
func Run(t testing.TB, dir, stdin string, argv ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatalf("%q: %v", argv, err)
	}
	return Result{stdout.String(), stderr.String(), exitStatus(err)}
}

// Output is Run for a program that must succeed. It returns the standard output.
func Output(t testing.TB, dir, stdin string, argv ...string) string {
	t.Helper()
	result := Run(t, dir, stdin, argv...)
	if result.Status != 0 {
		t.Fatalf("%q: status %d\n%s", argv, result.Status, result.Stderr)
	}
	return result.Stdout
}
