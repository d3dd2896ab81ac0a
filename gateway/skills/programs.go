package skills

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"claw/gateway/config"
	"claw/gateway/sandbox"
)

var interpreters = map[string]string{
	".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "node", ".sh": "bash", ".bash": "bash", ".rb": "ruby", ".pl": "perl", ".php": "php",
}

// firstLine returns what follows a file's #!, or "".
func firstLine(file string) string {
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()                               //nolint:errcheck // it is only read
	head, _ := io.ReadAll(io.LimitReader(f, 256)) // a folder has no first line
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if rest, ok := bytes.CutPrefix(line, []byte("#!")); ok {
		return string(rest)
	}
	return ""
}

// interpreterOf names the program that runs a word, and its options, unless it is that
// file itself. Downloads lose their modes, and gain carriage returns, so the kernel is not asked.
func (s *Skill) interpreterOf(word string) []string {
	argv := strings.Fields(word)
	if s.has(word) {
		argv = strings.Fields(firstLine(filepath.Join(s.Dir, word)))
		for len(argv) > 0 && (filepath.Base(argv[0]) == "env" || argv[0][0] == '-') {
			argv = argv[1:]
		}
		if len(argv) == 0 {
			argv = strings.Fields(interpreters[strings.ToLower(filepath.Ext(word))])
		}
	}
	if len(argv) == 0 {
		return nil
	} else if argv[0] = filepath.Base(argv[0]); argv[0] == "python" {
		argv[0] = "python3"
	}
	return argv
}

// find returns the path of a program that the skill needs.
func (s *Skill) find(name string) (string, error) {
	if own := ".venv/bin/python3"; name == "python3" && s.has(own) {
		return filepath.Join(s.Dir, own), nil
	}
	path, err := exec.LookPath(name)
	if err != nil || strings.Contains(name, "/") {
		return "", fmt.Errorf("the skill %s needs %s, which is not on PATH; install it", s.Name, name)
	}
	if name == "python3" && firstLine(path) != "" {
		return behindShim(path), nil
	}
	return path, nil
}

var shims sync.Map

// behindShim finds the Python that a version manager's script stands for. That
// script needs the person's home folder, so it cannot run in the sandbox.
func behindShim(shim string) string {
	if known, ok := shims.Load(shim); ok {
		return fmt.Sprint(known)
	}
	cmd := exec.Command(shim, "-I", "-c", "import sys; print(sys.executable, end='')")
	cmd.Dir = "/"
	path, err := cmd.Output()
	if err != nil {
		return shim
	}
	shims.Store(shim, string(path))
	return string(path)
}

// Lacks says what must be installed or configured before the skill can run.
func (s *Skill) Lacks() (problems []error) {
	lack := func(at jsontext.Pointer, err error) { problems = append(problems, s.doc.Errorf(at, "%w", err)) }
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Wants.Programs))) {
		if _, err := s.find(name); err != nil {
			lack("/metadata", err)
		}
	}
	if choice := s.Wants.AnyProgram; len(choice) > 0 && !slices.ContainsFunc(choice, func(name string) bool { _, err := s.find(name); return err == nil }) {
		lack("/metadata", fmt.Errorf("the skill %s needs one of %s; install one", s.Name, strings.Join(choice, ", ")))
	}
	for _, name := range s.Wants.Variables {
		if err := s.unbound(name); err != nil {
			lack("/require_env", err)
		}
	}
	if err := sandbox.Check(); err != nil && s.tools != nil && s.Terms.Level != config.LevelHost {
		problems = append(problems, s.unconfinable(err))
	}
	return problems
}

// LacksSecrets says which of the secrets that the skill may ask for it would not get.
func (s *Skill) LacksSecrets() (problems []error) {
	for _, name := range s.Wants.Optional {
		if err := s.unbound(name); err != nil {
			problems = append(problems, s.doc.Errorf("/secrets", "%w", err))
		}
	}
	return problems
}

func (s *Skill) unbound(name string) error {
	if _, set := s.Terms.Env[name]; set || slices.Contains(s.Secrets, name) {
		return nil
	}
	return fmt.Errorf(`the skill %s needs %s; add to claw.yaml: secrets: {%[2]s: {from: "keyring:%[2]s", skills: [%[1]s]}}`, s.Name, name)
}

func (s *Skill) unconfinable(cause error) error {
	return fmt.Errorf("the skill %s was not run, since %w; if you trust it with all your rights, add to claw.yaml: sandbox: {%[1]s: host}", s.Name, cause)
}
