package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway"
	"claw/gateway/config"
	"claw/gateway/sandbox"
	"claw/gateway/state"
	"claw/policies/actions/address"
)

const firstPause = 250 * time.Millisecond

// Run makes a call, and repeats a failed one as often as the operator has asked.
func (t *Tool) Run(ctx context.Context, job gateway.Job) (jsontext.Value, error) {
	in, err := t.invoke(job.Call)
	if err = cmp.Or(append(t.Skill.Lacks(), err)...); err != nil {
		return nil, gateway.Failed(gateway.Unavailable, "%v", err)
	}
	for attempt := 0; ; attempt++ {
		result, err := (&run{Skill: t.Skill, Job: job}).once(ctx, in)
		failure, _ := errors.AsType[*gateway.Failure](err)
		if failure == nil || attempt == t.Skill.Terms.Retries || failure.Code != gateway.ToolFailed && failure.Code != gateway.TimedOut {
			return result, err
		}
		job.Log(fmt.Sprintf("attempt %d failed, and is repeated: %v", attempt+1, err))
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(firstPause << attempt):
		}
	}
}

// A run is one start of a skill's program.
type run struct {
	*Skill
	gateway.Job
	// listing says that it is only asked for its tools.
	listing bool
	// work is the folder that is removed afterwards.
	work string
}

var errFull = errors.New("its output is full")

func (r *run) once(ctx context.Context, in invocation) (_ jsontext.Value, err error) {
	if r.work, err = os.MkdirTemp("", "claw-skill-"); err != nil {
		return nil, gateway.Failed(gateway.Unavailable, "%v; free some disk space, or set TMPDIR", err)
	}
	defer r.removeWork()
	program, bounds, err := r.prepare(in)
	if err != nil {
		return nil, gateway.Failed(gateway.Unavailable, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.Terms.Timeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := output{r, &capture{full: func() { stop(errFull) }}, &capture{full: func() {}}}
	program.Stdout, program.Stderr = out.stdout, out.stderr
	err = sandbox.Run(ctx, program, bounds)
	switch out.log(); {
	case out.stdout.isCut():
		return out.text()
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, gateway.Failed(gateway.TimedOut, "the skill %s ran for more than %s and was ended; make it faster, or raise skill_timeout in claw.yaml", r.Name, &r.Terms.Timeout)
	case ctx.Err() != nil:
		return nil, gateway.Failed(gateway.ToolFailed, "the skill %s was cancelled", r.Name)
	case errors.Is(err, sandbox.ErrUnavailable):
		return nil, gateway.Failed(gateway.Unavailable, "%v", r.unconfinable(err))
	case err != nil:
		last := out.lastLine(out.stderr, out.stdout)
		return nil, gateway.Failed(gateway.ToolFailed, "the skill %s failed (%v): %s; %s", r.Name, err, last, r.remedy(last, bounds != nil))
	}
	return in.read(out)
}

// removeWork opens the folders that the skill has locked, if it must.
func (r *run) removeWork() {
	if os.RemoveAll(r.work) == nil {
		return
	}
	_ = filepath.WalkDir(r.work, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // a folder, and nothing of the skill's runs any more
		}
		return nil
	}) // the removal tells
	if err := os.RemoveAll(r.work); err != nil {
		r.Log("its work folder is left behind: " + err.Error())
	}
}

func (r *run) remedy(last string, confined bool) string {
	switch last = strings.ToLower(last); {
	case confined && (strings.Contains(last, "unreach") || strings.Contains(last, "fetch failed") || strings.Contains(last, "name resolution")):
		return "in the sandbox it can connect only through the proxy in HTTPS_PROXY, which Node's fetch uses from version 24"
	case confined && strings.Contains(last, "permission denied") && strings.Contains(last, "/"):
		return fmt.Sprintf("it is sandboxed; if it needs the project's files, add to claw.yaml: sandbox: {%s: workspace}", r.Name)
	}
	return "check its arguments, or mend it in " + r.Dir
}

// prepare works out the program, and its bounds unless it runs on the host.
func (r *run) prepare(in invocation) (p sandbox.Program, bounds *sandbox.Bounds, err error) {
	p = sandbox.Program{Dir: r.work}
	if in.stdin != nil {
		if p.Stdin, err = json.Marshal(in.stdin); err != nil {
			return p, nil, err
		}
	}
	var programs []string
	if p.Argv, programs, err = r.locate(in.argv); err != nil {
		return p, nil, err
	}
	home, path := r.work, "/usr/local/bin:/usr/bin:/bin"
	level := r.Terms.Level
	if r.listing && (level != config.LevelHost || sandbox.Check() == nil) {
		level = config.LevelSandboxed
	}
	if level == config.LevelHost {
		home, path, p.Dir = r.host.UserHome, cmp.Or(os.Getenv("PATH"), path), cmp.Or(r.Call.Cwd, r.work)
	} else {
		if !r.listing {
			home = filepath.Join(r.host.Home.SkillHomes(), r.Name+"-"+state.Key(config.Real(r.Dir))[:8])
		}
		bounds = r.bounds(home, programs)
		if err := os.MkdirAll(home, 0o700); err != nil {
			return p, nil, err
		}
	}
	if level == config.LevelWorkspace {
		if p.Dir, err = r.openWorkspace(bounds); err != nil {
			return p, nil, err
		}
	}
	for _, program := range slices.Backward(programs) {
		path = filepath.Dir(program) + ":" + path
	}
	p.Env = r.environment(home, path)
	return p, bounds, nil
}

// locate makes the paths in argv absolute, and finds the programs that the skill needs.
func (r *run) locate(words []string) (argv, programs []string, err error) {
	argv = slices.Clone(words)
	if at := slices.IndexFunc(argv, r.has); at >= 0 {
		argv[at] = filepath.Join(r.Dir, argv[at])
	}
	if interpreter := r.interpreterOf(words[0]); interpreter != nil {
		if interpreter[0], err = r.find(interpreter[0]); err != nil {
			return nil, nil, err
		} else if !r.has(words[0]) {
			argv = argv[1:]
		}
		argv, programs = append(interpreter, argv...), []string{interpreter[0]}
	}
	for _, name := range slices.Concat(r.Wants.Programs, r.Wants.AnyProgram) {
		if path, err := r.find(name); err == nil && !slices.Contains(programs, path) {
			programs = append(programs, path)
		}
	}
	return argv, programs, nil
}

func (r *run) environment(home, path string) []string {
	env := []string{
		"PATH=" + path, "HOME=" + home, "TMPDIR=" + r.work, "LANG=C.UTF-8", "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1",
		"CLAW_CALL_ID=" + r.CallID, "CLAW_SKILL_DIR=" + r.Dir, "GIT_CONFIG_NOSYSTEM=1",
	}
	for _, values := range []map[string]string{r.Terms.Env, r.Job.Secrets} {
		for name, value := range values {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (r *run) bounds(home string, programs []string) *sandbox.Bounds {
	b := &sandbox.Bounds{
		Read: slices.Concat(sandbox.System, []string{r.Dir}), Write: []string{r.work, home, os.DevNull},
		Hidden: []string{config.Real(string(r.host.Home)), config.Real(r.host.UserHome)},
		Memory: uint64(r.Terms.MemoryMB) << 20, Processes: r.Terms.Processes, Dial: r.dial, //nolint:gosec // validated as positive
	}
	for _, file := range r.host.ClawFiles {
		if file != config.Real(r.Dir) {
			b.Hidden = append(b.Hidden, file)
		}
	}
	for _, program := range programs {
		if r.has(".venv/bin/python3") && strings.HasPrefix(program, r.Dir) { // its link could lead anywhere
			program = r.basePython(program)
		}
		b.Read = append(b.Read, sandbox.Installation(program, r.host.UserHome)...)
	}
	return b
}

// basePython is the interpreter that the skill's own environment was made from, or "".
func (r *run) basePython(link string) string {
	if target := config.Real(link); strings.HasPrefix(filepath.Base(target), "python") && filepath.Base(filepath.Dir(target)) == "bin" {
		return target
	}
	return ""
}

func (r *run) openWorkspace(b *sandbox.Bounds) (string, error) {
	dir := config.Real(r.Call.Workspace)
	isSettings := filepath.Dir(dir) == config.Real(r.host.UserHome) && filepath.Base(dir)[0] == '.'
	if r.Call.Workspace == "" || isSettings || sandbox.Holds(dir, append(b.Hidden, config.Real(r.Dir))...) || sandbox.Holds(b.Hidden[0], dir) {
		return "", fmt.Errorf("the skill %s works in the workspace, and %s holds your home folder, your settings or claw's files; call it from a project's folder", r.Name, dir)
	}
	if r.Wants.ReadOnly {
		b.Read = append(b.Read, dir)
	} else {
		b.Write = append(b.Write, dir)
	}
	return dir, nil
}

// dial lets the declared lists narrow what the policy allows.
func (r *run) dial(ctx context.Context, method, target string) (net.Conn, error) {
	if r.listing {
		return nil, errors.New("a skill has no network while its tools are listed")
	}
	var lists [][]address.Pattern
	for _, list := range [][]address.Pattern{r.Wants.Hosts, r.Terms.Hosts} {
		if list != nil {
			lists = append(lists, list)
		}
	}
	return r.Dial(ctx, method, target, lists)
}
