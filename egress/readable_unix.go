//go:build unix

package egress

import (
	"errors"
	"net"
	"syscall"
)

// readable says, without waiting, whether the socket has data or is at its end.
func readable(socket net.Conn) (found, known bool) {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return false, false
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return true, true
	}
	err = raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		found = !errors.Is(err, syscall.EAGAIN)
	})
	return found || err != nil, true
}
