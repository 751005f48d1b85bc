package remote

import (
	"io"
	"net"
	"syscall"
)

// ackAtOnce reads conn without delaying acknowledgements. sshd leaves Nagle's
// algorithm on, so each of its small messages would wait 40 ms for ours.
func ackAtOnce(conn net.Conn) io.Reader {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return quickAcker{tcp, raw}
		}
	}
	return conn
}

type quickAcker struct {
	conn *net.TCPConn
	raw  syscall.RawConn
}

func (q quickAcker) Read(p []byte) (int, error) {
	n, err := q.conn.Read(p)
	// The kernel forgets the option again and again.
	_ = q.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	return n, err
}
