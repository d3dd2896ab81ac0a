// Package wire is how a hook talks to the gateway. claw-hook starts before every
// tool call, so this package imports little: no net, and no fmt.
//
// A request is a header and then the host's payload, up to the end of the stream:
//
//	LENGTH \n HOST \0 DIR \0 USERHOME \0 PROJECT \0 ATTENDED \0 PROGRAM PAYLOAD
//
// A reply is what the hook must print, and its exit code:
//
//	CODE STDOUTLENGTH STDERRLENGTH \n STDOUT STDERR
//
// The gateway closes without a reply when another should take the request.
package wire

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// MaxPayload leaves room around a call of 16 MiB.
	MaxPayload = 17 << 20
	// Deadline is how long the gateway takes at most. A hook waits a little longer,
	// and every host longer still.
	Deadline = 8 * time.Second
	// ExitBlock is the exit code that blocks a call on every host.
	ExitBlock = 2
)

// A Request is one hook payload, and what only the hook's process knows.
type Request struct {
	Host string
	// Dir is the folder that the host started the hook in.
	Dir      string
	UserHome string
	// Project and Attended are Claude Code's variables. A project can set them, so
	// neither is believed where that would loosen a verdict.
	Project, Attended string
	// Program is the claw that the hook would start. Another one makes way for it.
	Program string
	Payload []byte
}

// The variables behind Request.Project and Request.Attended.
const (
	ProjectVariable  = "CLAUDE_PROJECT_DIR"
	AttendedVariable = "CLAUDE_CODE_SESSION_ATTENDED"
)

// NewRequest describes this process.
func NewRequest(host, userHome string) Request {
	dir, _ := syscall.Getwd() // without one, no path is in the workspace
	return Request{Host: host, Dir: dir, UserHome: userHome, Project: os.Getenv(ProjectVariable), Attended: os.Getenv(AttendedVariable)}
}

func (r *Request) fields() []*string {
	return []*string{&r.Host, &r.Dir, &r.UserHome, &r.Project, &r.Attended, &r.Program}
}

// Encode returns the request's bytes.
func (r Request) Encode() []byte {
	var header []string
	for _, field := range r.fields() {
		header = append(header, *field)
	}
	text := strings.Join(header, "\x00")
	return append([]byte(strconv.Itoa(len(text))+"\n"+text), r.Payload...)
}

// DecodeRequest reads a request. It ignores the fields of later releases.
func DecodeRequest(text []byte) (r Request, err error) {
	line, rest, _ := bytes.Cut(text, []byte("\n"))
	length, err := strconv.Atoi(string(line))
	if err != nil || length < 0 || length > len(rest) {
		return r, errors.New("the hook's request is malformed; install claw and claw-hook from one release")
	}
	header := strings.Split(string(rest[:length]), "\x00")
	for i, field := range r.fields()[:min(len(header), len(r.fields()))] {
		*field = header[i]
	}
	r.Payload = rest[length:]
	return r, nil
}

// A Reply is what a hook prints, and its exit code.
type Reply struct {
	Code           int
	Stdout, Stderr []byte
}

// Encode returns the reply's bytes.
func (r Reply) Encode() []byte {
	line := strconv.Itoa(r.Code) + " " + strconv.Itoa(len(r.Stdout)) + " " + strconv.Itoa(len(r.Stderr)) + "\n"
	return append(append([]byte(line), r.Stdout...), r.Stderr...)
}

// DecodeReply reads a reply. One that was cut short is none.
func DecodeReply(text []byte) (Reply, bool) {
	line, rest, found := bytes.Cut(text, []byte("\n"))
	var numbers []int
	for field := range strings.FieldsSeq(string(line)) {
		n, err := strconv.Atoi(field)
		numbers, found = append(numbers, n), found && err == nil && n >= 0
	}
	if !found || len(numbers) != 3 || numbers[1] > len(rest) || numbers[2] != len(rest)-numbers[1] {
		return Reply{}, false
	}
	return Reply{numbers[0], rest[:numbers[1]], rest[numbers[1]:]}, true
}

// Print writes the reply out, and returns the exit code. A denial that cannot be
// printed still blocks.
func (r Reply) Print() int {
	if len(r.Stderr) > 0 {
		_, _ = os.Stderr.Write(r.Stderr) // there is nowhere left to complain
	}
	if len(r.Stdout) > 0 {
		if _, err := os.Stdout.Write(r.Stdout); err != nil {
			return ExitBlock
		}
	}
	return r.Code
}

// Failure denies a call that the gateway never judged, in a way that every host obeys.
func Failure(host, cause string) Reply {
	reason := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '?'
		}
		return r
	}, "claw denied this call: "+cause)
	reply := Reply{Code: ExitBlock, Stderr: []byte(reason + "\n")}
	switch host {
	case "generic":
		reply.Stdout = []byte(`{"approved":false,"allow":false,"decision":"deny","reason":"` + reason + "\"}\n")
	case "openclaw":
		reply.Stdout = []byte(`{"block":true,"blockReason":"` + reason + "\"}\n")
	}
	return reply
}
