package faults_test

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
)

// link is one connection from a process to a server.
type link struct {
	node           *node
	client, server net.Conn
	// swallowing holds the fault that awaits an answer, which the process must not get.
	swallowing atomic.Pointer[kind]
}

// relay passes the connections that listener accepts on to a server, through the two halves of a protocol.
func (n *node) relay(listener net.Listener, network, address string, protocol func(*link) (requests, answers func() error)) {
	var serving sync.WaitGroup
	n.site.T.Cleanup(func() {
		_ = listener.Close() // the process has ended, and so will its connections
		serving.Wait()
	})
	serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).Dial(network, address)
			if err != nil {
				_ = client.Close()
				continue
			}
			l := &link{node: n, client: client, server: server}
			requests, answers := protocol(l)
			for _, half := range []func() error{requests, answers} {
				serving.Go(func() {
					_ = half() // however it ends, both sides see a broken connection
					_, _ = client.Close(), server.Close()
				})
			}
		}
	})
}

// send passes a request on to the server, unless a fault has it otherwise.
func (l *link) send(k kind, message []byte) error {
	switch k {
	case lostAnswer, killedAfter:
		l.swallowing.Store(&k)
	case lostRequest, killedBefore, frozen:
		if err := l.strike(k); err != nil {
			return err
		}
	}
	_, err := l.server.Write(message)
	return err
}

// strike does to the process what the fault says. It returns an error if the connection is to break.
func (l *link) strike(k kind) error {
	n := l.node
	<-n.started
	switch k {
	case killedBefore, killedAfter:
		n.killed.Store(true)
		n.Kill()
	case frozen:
		n.Signal(syscall.SIGSTOP)
		n.frozen.Store(true)
		select {
		case <-n.thawed:
			return nil
		case <-n.site.T.Context().Done():
		}
	}
	return net.ErrClosed
}

// meet returns the fault that the process's request meets.
func (l *link) meet(r request) kind {
	k := l.node.site.trap.pass(r)
	if k != none {
		l.node.hit.Store(true)
		l.node.site.reader.look()
	}
	return k
}

// readFrame reads a message whose header ends in a length. counted is how much of the header that length includes.
func readFrame(from io.Reader, header, counted int) ([]byte, error) {
	frame := make([]byte, header)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, int(binary.BigEndian.Uint32(frame[header-4:]))-counted)...)
	_, err := io.ReadFull(from, frame[header:])
	return frame, err
}
