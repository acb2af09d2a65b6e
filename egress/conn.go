package egress

import (
	"bufio"
	"container/list"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// An origin is what requests must have in common to share a connection.
type origin struct{ scheme, host string }

// A conn is a connection to a checked address.
type conn struct {
	net.Conn
	origin origin
	// socket is what lies under TLS.
	socket net.Conn
	limit  io.LimitedReader
	reader *bufio.Reader

	// The pool's.
	idleSince time.Time
	place     *list.Element
}

func newConn(to origin, opened net.Conn) *conn {
	c := &conn{Conn: opened, origin: to, socket: opened, limit: io.LimitedReader{R: opened}}
	for secured, ok := opened.(*tls.Conn); ok; secured, ok = c.socket.(*tls.Conn) {
		c.socket = secured.NetConn()
	}
	c.reader = bufio.NewReaderSize(&c.limit, 1024)
	return c
}

// close skips TLS's farewell, which a peer that does not read could hold up.
func (c *conn) close() { _ = c.socket.Close() }

// quiet says whether the server has neither closed an idle connection nor said
// anything that would be taken for the next response.
func (c *conn) quiet() bool {
	// With a deadline in the past, a read returns only what is already buffered.
	// A socket that cannot be asked directly is given a moment instead.
	deadline := time.Unix(1, 0)
	if pending, known := readable(c.socket); pending {
		return false
	} else if !known {
		deadline = time.Now().Add(time.Millisecond)
	}
	_ = c.SetReadDeadline(deadline)
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && c.SetReadDeadline(time.Time{}) == nil
}
