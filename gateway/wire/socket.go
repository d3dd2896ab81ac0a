package wire

import (
	"errors"
	"strconv"
	"syscall"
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

// The ways in which a request gets no reply.
var (
	ErrNoGateway = errors.New("no gateway answered")
	ErrLate      = errors.New("the payload or the gateway's answer did not come in time; ask the user to run: claw stop")
	ErrTooLong   = errors.New("the call is over the limit of 16 MiB; split it into smaller calls")
)

// ErrWindows is the denial of every call there: claw would misread its paths and commands.
var ErrWindows = errors.New("claw cannot judge calls on Windows; run it, and the agent, under WSL")
