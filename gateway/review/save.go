package review

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/audit"
	"claw/gateway/review/history"
	"claw/policies"
	"claw/policies/call"
	"claw/policies/document"
)

// A CaseFile takes real calls as cases for claw policy test.
type CaseFile struct {
	// Saved counts them. Unfit are those whose verdict depends on more than a case can hold, such as DNS.
	Saved, Unfit int

	trial  *policies.Trial
	file   *os.File
	out    *bufio.Writer
	format string
	seen   map[[sha256.Size / 2]byte]bool
}

// CreateCaseFile overwrites nothing.
func CreateCaseFile(path string, trial *policies.Trial) (*CaseFile, error) {
	if !isCases(path) {
		return nil, fmt.Errorf("claw policy test would not read %s as cases; end its name in .yaml, .json or .jsonl", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; name a new file in a folder that exists", err)
	}
	return &CaseFile{trial: trial, file: file, out: bufio.NewWriter(file), format: strings.ToLower(filepath.Ext(path)), seen: map[[16]byte]bool{}}, nil
}

// Add saves a call once, if it passes as a case.
func (f *CaseFile) Add(ctx context.Context, r *audit.Record, state call.State, decision call.Decision) error {
	c := policies.Case{Call: *r.Call, Expect: []call.Verdict{decision.Verdict}}
	c.Name, c.Call.Session = call.Printable(r.Tool+": "+history.Gist(r.Call)), "" // each case stands alone
	if decision.Verdict != call.Allow {
		c.Rule = decision.Rules[0]
	}
	if f.trial.Engine.KeepsState() {
		c.Labels, c.Counts = state.Labels, state.Counts
	}
	if f.trial.Engine.ReadsTime() {
		c.Time = state.Time
	}
	for _, a := range r.Actions {
		if a.Command != nil && c.Target == nil && !reflect.ValueOf(a.Command.Target).IsZero() {
			c.Target = &a.Command.Target
		}
	}
	text, err := json.Marshal(c, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	sum := sha256.Sum256(text)
	if key := [16]byte(sum[:16]); err != nil || f.seen[key] {
		return err
	} else if f.seen[key] = true; !f.passes(ctx, c) {
		f.Unfit++
		return nil
	}
	switch f.Saved++; f.format {
	case ".jsonl":
		text = append(text, '\n')
	case ".json":
		text = append([]byte(map[bool]string{true: "[\n", false: ",\n"}[f.Saved == 1]), text...)
	default:
		text, err = document.ToYAML(jsontext.Value("[" + string(text) + "]"))
	}
	_, _ = f.out.Write(text) // Close reports it
	return err
}

func (f *CaseFile) passes(ctx context.Context, c policies.Case) bool {
	_, decision := f.trial.Judge(ctx, c)
	return c.Check(decision) == ""
}

// Close leaves no file without a case.
func (f *CaseFile) Close() error {
	if f.Saved == 0 {
		return errors.Join(f.file.Close(), os.Remove(f.file.Name()))
	} else if f.format == ".json" {
		_, _ = f.out.WriteString("\n]\n") // Flush reports it
	}
	return errors.Join(f.out.Flush(), f.file.Close())
}
