package wire

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
)

// A Gateway is the one for a home folder and a configuration.
type Gateway struct {
	Home string
	// Config is empty for the home folder's own.
	Config string
}

// name is the same for all of a gateway's files.
func (g Gateway) name() string {
	if g.Config == "" {
		return "claw"
	}
	hash := uint64(14695981039346656037) // FNV-1a
	for _, b := range []byte(g.Config) {
		hash = (hash ^ uint64(b)) * 1099511628211
	}
	return "claw-" + strconv.FormatUint(hash, 36)
}

// Socket is the path of the gateway's socket.
func (g Gateway) Socket() string { return g.Home + "/" + g.name() + ".sock" }

// LockFile is locked for as long as the gateway runs, and holds its process id.
func (g Gateway) LockFile() string { return g.Home + "/" + g.name() + ".lock" }

// AtSocket calls use with an address for the socket. A path that is too long for
// one is used from within its folder, so nothing else may run meanwhile.
func (g Gateway) AtSocket(use func(address string) error) error {
	const maxAddress = 100
	if len(g.Socket()) <= maxAddress {
		return use(g.Socket())
	}
	here, _ := syscall.Getwd() // a folder that is gone needs no way back
	if err := syscall.Chdir(g.Home); err != nil {
		return err
	}
	defer syscall.Chdir(here) //nolint:errcheck // as above
	return use(g.name() + ".sock")
}

// ErrRunning is the error of a lock that a gateway holds.
var ErrRunning = errors.New("a gateway is running already")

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

// Ask sends a request and waits for the reply, for as long as it takes. It
// reports false if no gateway answered.
func (g Gateway) Ask(request []byte) (Reply, bool) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return Reply{}, false
	}
	defer syscall.Close(fd) //nolint:errcheck // the reply says all
	if g.AtSocket(func(address string) error { return syscall.Connect(fd, &syscall.SockaddrUnix{Name: address}) }) != nil {
		return Reply{}, false
	}
	for len(request) > 0 {
		n, err := syscall.Write(fd, request)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return Reply{}, false
		}
		request = request[max(n, 0):]
	}
	if syscall.Shutdown(fd, syscall.SHUT_WR) != nil {
		return Reply{}, false
	}
	text, _ := ReadAll(fd, 4*MaxPayload) // a reply that was cut short does not decode
	return DecodeReply(text)
}

// ErrTooLong is the error of a payload of more than MaxPayload.
var ErrTooLong = errors.New("the call is over the limit of 16 MiB; split it into smaller calls")

// ReadAll reads a descriptor to its end.
func ReadAll(fd, limit int) ([]byte, error) {
	text := make([]byte, 0, 4096)
	for len(text) <= limit {
		if len(text) == cap(text) {
			text = append(make([]byte, 0, 4*len(text)), text...)
		}
		switch n, err := syscall.Read(fd, text[len(text):cap(text)]); {
		case errors.Is(err, syscall.EAGAIN):
			time.Sleep(200 * time.Microsecond) // the host's pipe does not block
		case errors.Is(err, syscall.EINTR):
		case err != nil || n == 0:
			return text, err
		default:
			text = text[:len(text)+n]
		}
	}
	return nil, ErrTooLong
}
