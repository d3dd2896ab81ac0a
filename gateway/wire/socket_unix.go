//go:build unix

package wire

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Lock takes the gateway's lock. It lasts until every copy of the file is closed.
func (g Gateway) Lock() (*os.File, error) {
	if err := os.MkdirAll(g.Home, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(g.LockFile(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil { //nolint:gosec // a descriptor fits an int
		return file, nil
	}
	if _ = file.Close(); errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrRunning
	}
	return nil, err
}

// tick is how long one system call may block. Waiting this way, and not on a Go
// timer, spares each hook a thread.
var tick = syscall.Timeval{Usec: 200_000}

// Ask sends a request and waits for the reply.
func (g Gateway) Ask(request []byte, deadline time.Time) (Reply, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return Reply{}, ErrNoGateway
	}
	defer syscall.Close(fd) //nolint:errcheck // the reply says all
	if syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &tick) != nil ||
		syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &tick) != nil ||
		g.AtSocket(func(address string) error { return syscall.Connect(fd, &syscall.SockaddrUnix{Name: address}) }) != nil {
		return Reply{}, ErrNoGateway
	}
	for len(request) > 0 && time.Now().Before(deadline) {
		n, err := syscall.Write(fd, request)
		if err != nil && !mayRepeat(err) {
			return Reply{}, ErrNoGateway
		}
		request = request[max(n, 0):]
	}
	_ = syscall.Shutdown(fd, syscall.SHUT_WR) // if it fails, so does the read
	text, err := readAll(4*MaxPayload, deadline, func(p []byte) (int, error) { return syscall.Read(fd, p) })
	if reply, whole := DecodeReply(text); whole || errors.Is(err, ErrLate) {
		return reply, err
	}
	return Reply{}, ErrNoGateway
}

// ReadPayload reads stdin to its end.
func ReadPayload(deadline time.Time) ([]byte, error) {
	return readAll(MaxPayload, deadline, func(p []byte) (int, error) {
		var stdin syscall.FdSet
		wait := tick
		stdin.Bits[0] = 1
		if err := lastError(syscall.Select(1, &stdin, nil, nil, &wait)); err != nil {
			return 0, err
		} else if stdin.Bits[0] == 0 {
			return 0, syscall.EAGAIN
		}
		return syscall.Read(0, p)
	})
}

// lastError picks the error out of results whose number differs by system.
func lastError(results ...any) error {
	err, _ := results[len(results)-1].(error)
	return err
}

func mayRepeat(err error) bool {
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR)
}

func readAll(limit int, deadline time.Time, read func([]byte) (int, error)) ([]byte, error) {
	text := make([]byte, 0, 4096)
	for len(text) <= limit {
		if len(text) == cap(text) {
			text = append(make([]byte, 0, 4*len(text)), text...)
		}
		switch n, err := read(text[len(text):cap(text)]); {
		case time.Now().After(deadline):
			return nil, ErrLate
		case mayRepeat(err):
		case err != nil || n == 0:
			return text, err
		default:
			text = text[:len(text)+n]
		}
	}
	return nil, ErrTooLong
}

// Detached starts a process in a session of its own.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
