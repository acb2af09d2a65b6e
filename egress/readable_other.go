//go:build !unix

package egress

import "net"

// readable cannot tell here. A closed connection is found out by using it.
func readable(net.Conn) bool { return false }
