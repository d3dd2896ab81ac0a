package server

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-json-experiment/json"

	"claw/gateway/wire"
)

// These ask for the gateway's status, or a link to its console, in place of a verdict.
const statusHost, consoleHost = "(status)", "(console)"

// ConsoleLink returns a link that signs a browser in, or wire.ErrNoGateway.
func ConsoleLink(address wire.Gateway) (string, error) {
	reply, err := address.Ask(wire.Request{Host: consoleHost}.Encode(), time.Now().Add(3*time.Second))
	if err == nil && len(reply.Stdout) == 0 {
		err = fmt.Errorf("%s; run claw stop, and try again", reply.Stderr)
	}
	return string(reply.Stdout), err
}

// Status is how a running gateway is.
type Status struct {
	PID      int       `json:"pid"`
	Started  time.Time `json:"started"`
	ForHooks bool      `json:"for_hooks"`
	// Outdated says that claw was upgraded since it started.
	Outdated bool   `json:"outdated"`
	Problem  string `json:"problem"`
}

func (s *Server) status() wire.Reply {
	status := Status{PID: os.Getpid(), Started: s.started, ForHooks: s.ForHooks, Outdated: s.binary.Changed()}
	if _, err := s.Live.Gateway(); err != nil {
		status.Problem = "every call is denied: " + err.Error()
	} else {
		status.Problem = s.Live.Problem()
	}
	text, _ := json.Marshal(status, jsontext.AllowInvalidUTF8(true)) // plain fields
	return wire.Reply{Stdout: text}
}

// Ask returns the status of a gateway, or nil if none runs.
func Ask(address wire.Gateway) (*Status, error) {
	reply, err := address.Ask(wire.Request{Host: statusHost}.Encode(), time.Now().Add(3*time.Second))
	if errors.Is(err, wire.ErrNoGateway) {
		return nil, nil
	} else if err != nil {
		return nil, errors.New("the gateway does not answer")
	}
	var status Status
	err = json.Unmarshal(reply.Stdout, &status)
	return &status, err
}

// Stop ends a gateway, by force if it hangs. It returns its process id, or 0 if
// none runs.
func Stop(address wire.Gateway) (pid int, err error) {
	if _, err := os.Stat(address.LockFile()); err != nil {
		return 0, nil //nolint:nilerr // none has ever run
	}
	signal, patience := syscall.SIGTERM, 3*time.Second
	if status, _ := Ask(address); status != nil && !status.ForHooks { // one that does not answer gets none more
		patience += grace
	}
	for began := time.Now(); time.Since(began) < patience+7*time.Second; time.Sleep(10 * time.Millisecond) {
		lock, err := address.Lock()
		if err == nil {
			return pid, lock.Close()
		} else if !errors.Is(err, wire.ErrRunning) {
			return 0, err
		}
		// The id counts only while the lock is held.
		text, _ := os.ReadFile(address.LockFile())
		running, _ := strconv.Atoi(string(text))
		switch {
		case running > 0 && pid > 0 && running != pid:
			return pid, nil // a hook has started the next
		case running > 0 && (pid == 0 || time.Since(began) > patience):
			if process, err := os.FindProcess(running); err == nil {
				_ = errors.Join(process.Signal(signal), process.Release()) // it may just have ended
			}
			pid, signal = running, syscall.SIGKILL
		}
	}
	return 0, fmt.Errorf("the gateway did not end; kill the process that holds %s", address.LockFile())
}
