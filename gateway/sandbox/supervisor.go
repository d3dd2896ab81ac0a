//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxConnections = 256

// The structures of seccomp_unotify(2).
type (
	question struct {
		id      uint64
		pid, _  uint32
		call, _ uint32
		_       uint64
		args    [6]uint64
	}
	answer struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
	injection struct {
		id                       uint64
		flags, source, fd, modes uint32
	}
)

// A supervisor answers the calls that the filter asks about. It never lets a
// connect go ahead, so nothing depends on an address that the program can still change.
type supervisor struct {
	Bounds
	listener int
	group    int
	// processes is at least the number that run, less the first.
	processes   int
	connections atomic.Int32
	proxies     sync.WaitGroup
}

func ioctl[T any](fd int, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 { //nolint:gosec // the call takes a pointer
		return errno
	}
	return nil
}

// run serves until ctx ends. Once it has returned, the calls that it would be asked about fail.
//
//nolint:gosec // descriptors and error numbers fit 32 bits
func (s *supervisor) run(ctx context.Context) {
	defer s.proxies.Wait()
	defer unix.Close(s.listener) //nolint:errcheck // nothing was written
	stopped, stop, err := os.Pipe()
	if err != nil {
		return
	}
	defer stopped.Close() //nolint:errcheck // likewise
	context.AfterFunc(ctx, func() { _ = stop.Close() })
	for {
		ready := []unix.PollFd{{Fd: int32(s.listener), Events: unix.POLLIN}, {Fd: int32(stopped.Fd()), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[0].Revents != unix.POLLIN || ready[1].Revents != 0 {
			return
		}
		var q question
		if ioctl(s.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &q) != nil {
			continue // the caller has been interrupted
		}
		a := answer{id: q.id}
		switch {
		case q.call == unix.SYS_CONNECT:
			a.errno = -int32(s.connect(ctx, q))
		case slices.Contains(chmodCalls, q.call):
			a.errno = -int32(s.chmod(q))
		case s.mayFork():
			a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		default:
			a.errno = -int32(unix.EAGAIN)
		}
		_ = ioctl(s.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &a) // likewise
	}
}

// mayFork counts the group's processes only when they might be too many.
func (s *supervisor) mayFork() bool {
	if s.processes++; s.processes < s.Processes {
		return true
	}
	// Orphans that have ended stay until the program does, and cost little.
	const maxEnded = 4096
	var ended int
	entries, err := os.ReadDir("/proc")
	s.processes = 0
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if group, _ := unix.Getpgid(pid); err != nil || group != s.group {
			continue
		}
		// Only a process whose threads have all ended has no other task than itself.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if tasks, _ := os.ReadDir("/proc/" + entry.Name() + "/task"); len(tasks) <= 1 && bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z")) {
			ended++
		} else {
			s.processes++
		}
	}
	return err == nil && s.processes < s.Processes && ended < maxEnded
}

// connect swaps the program's socket for a connection to the proxy, if that is where it asks to go.
//
//nolint:gosec // as for run
func (s *supervisor) connect(ctx context.Context, q question) unix.Errno {
	address := q.memory(1, 8) // the start of a sockaddr_in
	if len(address) < 8 || netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), binary.BigEndian.Uint16(address[2:])).String() != proxyAddress {
		return unix.ENETUNREACH
	}
	var flags uint32
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", q.pid, uint32(q.args[0]))) // without it, the scan fails
	if _, err := fmt.Sscanf(string(info[max(0, bytes.Index(info, []byte("flags:"))):]), "flags: %o", &flags); err != nil {
		return unix.EBADF
	}
	if s.connections.Load() >= maxConnections {
		return unix.EADDRNOTAVAIL
	}
	ours, theirs, err := tcpPair()
	if err != nil {
		return unix.ECONNREFUSED
	}
	defer theirs.Close() //nolint:errcheck // the program has its own copy
	s.connections.Add(1)
	s.proxies.Go(func() {
		defer s.connections.Add(-1)
		proxy(ctx, ours, s.Dial)
	})
	swap := injection{q.id, unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(theirs.Fd()), uint32(q.args[0]), flags & unix.O_CLOEXEC}
	if unix.SetNonblock(int(swap.source), flags&unix.O_NONBLOCK != 0) != nil || ioctl(s.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &swap) != nil {
		return unix.ECONNREFUSED
	}
	return 0
}

// tcpPair is a socketpair on which TCP's options can be set.
func tcpPair() (net.Conn, *os.File, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close() //nolint:errcheck // it has served
	address, _ := listener.Addr().(*net.TCPAddr)
	theirs, err := net.DialTCP("tcp4", nil, address)
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close() //nolint:errcheck // its file is a copy
	for {
		ours, err := listener.Accept()
		if err != nil {
			return nil, nil, err
		} else if ours.RemoteAddr().String() != theirs.LocalAddr().String() {
			_ = ours.Close() // a stranger got in first
			continue
		}
		file, err := theirs.File()
		if err != nil {
			_ = ours.Close()
		}
		return ours, file, err
	}
}
