package mcp

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"claw/gateway/process"
)

// A child is a server that claw runs, and talks to over its stdin and stdout.
type child struct {
	linkEvents
	requests
	cmd    *exec.Cmd
	exited chan struct{}
	// lastWords is the last line on its stderr.
	lastWords atomic.Value

	// working counts the requests that it has been given, and not answered.
	working atomic.Int32
	writing sync.Mutex
	stdin   *os.File
}

func startChild(server Server, env []string, events linkEvents) (link, error) {
	var reads, writes [3]*os.File
	for i := range reads {
		var err error
		if reads[i], writes[i], err = os.Pipe(); err != nil {
			return nil, err // those made so far are closed when they are collected
		}
	}
	c := &child{linkEvents: events, cmd: exec.Command(server.Command[0], server.Command[1:]...), exited: make(chan struct{}), stdin: writes[0]}
	c.cmd.Dir, c.cmd.Env, c.cmd.SysProcAttr = server.Dir, env, process.OwnGroup()
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = reads[0], writes[1], writes[2]
	err := c.cmd.Start()
	_ = errors.Join(reads[0].Close(), writes[1].Close(), writes[2].Close()) // the child has its own
	if err != nil {
		return nil, fmt.Errorf("%w; correct its command", err)
	}
	go c.supervise(reads[1], reads[2])
	return c, nil
}

func (c *child) supervise(stdout, stderr *os.File) {
	var readers sync.WaitGroup
	readers.Go(func() { c.readErrors(stderr) })
	readers.Go(func() {
		c.readMessages(stdout)
		c.stop() // without its stdout it can answer nothing
	})
	_ = c.cmd.Wait() // ProcessState tells
	close(c.exited)
	_ = process.SignalGroup(c.cmd, syscall.SIGKILL) // usually it is empty already
	// A process that left the group may hold the pipes open.
	deadline := time.Now().Add(time.Second)
	_ = errors.Join(stdout.SetReadDeadline(deadline), stderr.SetReadDeadline(deadline))
	readers.Wait()
	_ = errors.Join(stdout.Close(), stderr.Close())
	cause := fmt.Errorf("ended (%s)", c.cmd.ProcessState)
	if words := c.lastWords.Load(); words != nil {
		cause = fmt.Errorf("%w after it printed: %s", cause, words)
	}
	c.end(cause)
}

func (c *child) readErrors(stderr io.Reader) {
	lines := newLineReader(stderr)
	for lines.limit = 1 << 20; ; {
		switch line, err := lines.next(); {
		case errors.Is(err, errTooLong):
			c.warn("a line of over 1 MiB on its stderr is left out")
		case err != nil:
			return
		case len(line) > 0:
			if c.warn(string(line)); len(line) < 500 { // a cut line could hold half a secret
				c.lastWords.Store(string(line))
			}
		}
	}
}

func (c *child) readMessages(stdout io.Reader) {
	lines := newLineReader(stdout)
	lines.overflowed = func() { c.blame(nil, badMessage(errTooLong)) }
	lines.messages(parseFromServer, func(line []byte, m *message, err error) {
		switch {
		case err != nil:
			c.warn(badMessage(err).Error())
			c.blame(guessID(line), badMessage(err))
		case c.deliver(m):
		case m.isReply():
			c.warn(errWrongID.Error())
			c.blame(nil, errWrongID)
		default:
			c.unsolicited(m)
		}
	})
}

var errWrongID = errors.New("sent a reply whose id is that of no open request")

func badMessage(cause error) error {
	return fmt.Errorf("sent something that is no MCP message (%w)", cause)
}

func (c *child) write(m *message) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	for rest := m.line(); len(rest) > 0; {
		_ = c.stdin.SetWriteDeadline(time.Now().Add(stallTimeout)) // if it fails, so does the write
		n, err := c.stdin.Write(rest)
		rest = rest[n:]
		if stalled := errors.Is(err, os.ErrDeadlineExceeded); err == nil || stalled && (n > 0 || c.working.Load() > 0) {
			continue // a server may take one request at a time
		} else if stalled {
			c.end(fmt.Errorf("has read nothing for %s, and is ended", stallTimeout))
		}
		c.stop()
		<-c.ended.Done()
		return c.cause()
	}
	return nil
}

func (c *child) close() {
	c.end(errClosed)
	c.stop()
}

// stop ends the process, gently at first.
func (c *child) stop() {
	_ = c.stdin.Close() // it may be closed already
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-c.exited:
			return
		case <-time.After(time.Second):
			_ = process.SignalGroup(c.cmd, signal) // it may just have ended
		}
	}
}
