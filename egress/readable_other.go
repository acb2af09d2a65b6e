//go:build !unix

package egress

import "net"

func readable(net.Conn) (found, known bool) { return false, false }
