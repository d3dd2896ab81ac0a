package skills

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/process"
	"claw/policies/call"
)

// Run starts main.py in a fresh folder, with a clean environment and the job's
// secrets. Nothing in its process group outlives it.
func (s *Skill) Run(ctx context.Context, job gateway.Job) (jsontext.Value, error) {
	input, err := json.Marshal(job.Args)
	if err != nil {
		return nil, err
	}
	script, err := filepath.Abs(filepath.Join(s.Dir, "main.py"))
	if err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp("", "claw-skill-")
	if err != nil {
		return nil, fmt.Errorf("%w; free some disk space, or set TMPDIR", err)
	}
	defer os.RemoveAll(work) //nolint:errcheck // the skill may have left something that cannot be removed

	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout,
		fmt.Errorf("ran for more than %s and was ended; make it faster, or raise skill_timeout in claw.yaml", s.Timeout))
	defer cancel()
	ctx, overflow := context.WithCancelCause(ctx)
	defer overflow(nil)
	stdout, stderr := &capture{overflow: overflow}, &capture{overflow: overflow}
	cmd := exec.CommandContext(ctx, "python3", script)
	cmd.Dir, cmd.Env = work, environment(work, job)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	err = runGroup(cmd)

	switch output := jsontext.Value(bytes.TrimSpace(stdout.text)); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the skill %s %w", s.Name, context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("the skill %s needs python3, which is not on PATH; install Python 3", s.Name)
	case err != nil:
		return nil, fmt.Errorf("the skill %s failed (%w): %s; check its arguments, or mend %s", s.Name, err, lastLine(job, stderr.text, stdout.text), script)
	case !output.IsValid():
		return nil, fmt.Errorf("the skill %s did not print one JSON value (it ended with: %s); have %s print its logs to stderr", s.Name, lastLine(job, output), script)
	default:
		err := output.Compact()
		return output, err
	}
}

func environment(work string, job gateway.Job) []string {
	env := []string{
		"PATH=" + cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"), "HOME=" + work, "TMPDIR=" + work,
		"LANG=C.UTF-8", "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1", "CLAW_CALL_ID=" + job.CallID,
	}
	for name, value := range job.Secrets {
		env = append(env, name+"="+value)
	}
	return env
}

// runGroup runs a command in a process group of its own, and ends the group.
func runGroup(cmd *exec.Cmd) error {
	endGroup := func() error { return process.SignalGroup(cmd, syscall.SIGKILL) }
	cmd.SysProcAttr, cmd.Cancel = process.OwnGroup(), endGroup
	cmd.WaitDelay = 200 * time.Millisecond // a child may hold the pipes open
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = endGroup() // usually it is empty already
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// A capture keeps output up to the limit on a call, and ends the run beyond it.
type capture struct {
	text     []byte
	overflow context.CancelCauseFunc
}

func (c *capture) Write(p []byte) (int, error) {
	if len(c.text)+len(p) > call.MaxBytes {
		err := errors.New("printed more than 16 MiB and was ended; have it return less")
		c.overflow(err)
		return 0, err
	}
	c.text = append(c.text, p...)
	return len(p), nil
}

// lastLine quotes the end of the first output that has any.
func lastLine(job gateway.Job, outputs ...[]byte) string {
	for _, output := range outputs {
		if text := strings.TrimSpace(job.Scrub(string(output))); text != "" {
			return call.Clip(text[strings.LastIndexByte(text, '\n')+1:])
		}
	}
	return "no output"
}
