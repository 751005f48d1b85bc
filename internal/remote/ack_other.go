//go:build !linux

package remote

import (
	"io"
	"net"
)

func ackAtOnce(conn net.Conn) io.Reader { return conn }
