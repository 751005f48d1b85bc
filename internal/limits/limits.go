// Package limits tells how much of the machine this process may use, which is
// what every default follows.
package limits

import (
	"runtime"
	"sync"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// CPUs is the number of cores that the affinity mask and the cgroup allow.
func CPUs() int { return cpus }

var cpus = runtime.GOMAXPROCS(0)

// ExpectBlocking lets Go run more threads than there are cores. A goroutine that
// waits in a system call, as for a child or its pipes, keeps its place among the
// running ones until the runtime notices, and meanwhile a core stands idle.
var ExpectBlocking = sync.OnceFunc(func() { runtime.GOMAXPROCS(4 * cpus) })

// Memory is the machine's memory, or the cgroup's limit if that is lower.
var Memory = sync.OnceValue(func() Size {
	total := memory.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return Size(total)
})

// OpenFiles is how many files a step may hold open, after a reserve for the
// standard streams, the runtime and temporary files. It is at least 2.
func OpenFiles() int {
	const reserve = 16
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 2
	}
	return max(2, int(min(limit.Cur, 1<<20))-reserve)
}
