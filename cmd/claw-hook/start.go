package main

import (
	"errors"
	"os"
	"time"

	"claw/gateway/wire"
)

// spawn starts claw. It gets none of the hook's environment, which a project's
// files can set.
func (h hook) spawn(args, env []string, attributes os.ProcAttr) (*os.Process, error) {
	args = append([]string{h.request.Program, "--home", h.gateway.Home}, args...)
	if h.gateway.Config != "" {
		args = append(args, "--config", h.gateway.Config)
	}
	attributes.Env = append(env, "HOME="+h.request.UserHome, "PATH=/usr/local/bin:/usr/bin:/bin")
	process, err := os.StartProcess(h.request.Program, args, &attributes)
	if err != nil {
		return nil, errors.New(err.Error() + "; ask the user to install claw beside claw-hook")
	}
	return process, nil
}

// start starts a gateway in a session of its own. It inherits the lock, so that
// racing hooks start only one.
func (h hook) start(lock *os.File) error {
	_ = lock.Truncate(0) // the id of a gateway that was killed
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	_, err = h.spawn([]string{"serve", "--for-hooks"}, nil, os.ProcAttr{
		Dir: "/", Files: []*os.File{null, null, null, lock}, Sys: wire.Detached(),
	})
	return err
}

// fallBack has claw hook answer, straight to the host.
func (h hook) fallBack() (wire.Reply, error) {
	time.AfterFunc(time.Until(h.deadline), func() { os.Exit(wire.Failure(h.request.Host, wire.ErrLate.Error()).Print()) })
	stdin, payload, err := os.Pipe()
	if err != nil {
		return wire.Reply{}, err
	}
	env := []string{wire.ProjectVariable + "=" + h.request.Project, wire.AttendedVariable + "=" + h.request.Attended}
	process, err := h.spawn([]string{"hook", h.request.Host}, env, os.ProcAttr{Files: []*os.File{stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return wire.Reply{}, err
	}
	_ = stdin.Close()
	_, _ = payload.Write(h.request.Payload) // claw denies a payload that was cut short
	_ = payload.Close()
	state, err := process.Wait()
	if err != nil {
		return wire.Reply{}, err
	}
	if code := state.ExitCode(); code != 0 && code != wire.ExitBlock {
		return wire.Reply{}, errors.New("claw hook ended with " + state.String() + "; ask the user to run: claw doctor")
	}
	return wire.Reply{Code: state.ExitCode()}, nil
}
