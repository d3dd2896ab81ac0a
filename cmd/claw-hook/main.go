// Command claw-hook is what a host starts for each tool call. It passes the
// payload to the warm gateway, and starts one if none runs. Whatever goes wrong,
// it denies the call in time.
//
//	claw-hook HOST [--home DIR] [--user-home DIR] [--config FILE]
package main

import (
	"errors"
	"os"
	"strings"
	"time"

	"claw/gateway/wire"
)

const (
	usage = "usage: claw-hook HOST [--home DIR] [--user-home DIR] [--config FILE]"
	// startWait is how long a new gateway may take before claw hook answers instead.
	startWait = 2 * time.Second
)

func main() {
	// Help exits 0, which a host takes for consent, so it goes with no other argument.
	if len(os.Args) == 2 && (os.Args[1] == "--help" || os.Args[1] == "-h") {
		_, _ = os.Stdout.WriteString(usage + "\nA host starts this for each tool call. For the hosts' names, see: claw hook --help\n")
		return
	}
	h, err := parse(os.Args[1:])
	h.deadline = time.Now().Add(wire.Deadline + startWait + time.Second)
	var reply wire.Reply
	if err == nil {
		reply, err = h.answer()
	}
	if err != nil {
		reply = wire.Failure(h.request.Host, err.Error())
	}
	os.Exit(reply.Print())
}

type hook struct {
	gateway  wire.Gateway
	request  wire.Request
	deadline time.Time
}

func parse(args []string) (h hook, err error) {
	host, userHome := "", os.Getenv("HOME")
	h.gateway.Home = os.Getenv("CLAW_HOME")
	flags := map[string]*string{"--home": &h.gateway.Home, "--user-home": &userHome, "--config": &h.gateway.Config}
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch name, value, joined := strings.Cut(args[0], "="); {
		case flags[name] != nil && joined:
			*flags[name] = value
		case flags[name] != nil && len(args) > 1:
			*flags[name], args = args[1], args[1:]
		case host == "" && !strings.HasPrefix(name, "-"):
			host = args[0]
		default:
			err = errors.New(usage)
		}
	}
	if h.request = wire.NewRequest(host, userHome); host == "" || h.gateway.Home+userHome == "" {
		err = errors.New(usage)
	}
	if h.gateway.Home == "" {
		h.gateway.Home = userHome + "/.claw"
	}
	for _, path := range []*string{&h.gateway.Home, &h.gateway.Config} {
		if *path != "" && (*path)[0] != '/' {
			*path = h.request.Dir + "/" + *path
		}
	}
	return h, err
}

func (h hook) answer() (wire.Reply, error) {
	// Only the claw beside this program is started: a project can set PATH.
	self, err := os.Executable()
	if err != nil {
		return wire.Reply{}, err
	}
	h.request.Program = self[:strings.LastIndexByte(self, '/')+1] + "claw"
	if h.request.Payload, err = wire.ReadPayload(h.deadline); err != nil {
		return wire.Reply{}, err
	}
	request := h.request.Encode()
	for began, started := time.Now(), false; ; time.Sleep(2 * time.Millisecond) {
		if reply, err := h.gateway.Ask(request, h.deadline); !errors.Is(err, wire.ErrNoGateway) {
			return reply, err
		}
		lock, err := h.gateway.Lock()
		if err == nil && !started {
			err, started = h.start(lock), true
		} else if err == nil {
			err = errors.New("the gateway has ended")
		}
		if lock != nil {
			_ = lock.Close() // the gateway has its own copy
		}
		if err != nil && !errors.Is(err, wire.ErrRunning) || time.Since(began) > startWait {
			return h.fallBack()
		}
	}
}
