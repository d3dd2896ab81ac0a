package audit_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"claw/audit"
	"claw/policies/call"
	"claw/secrets"
)

var masker = audit.Masker{Scrub: strings.NewReplacer("known-value", "[K]").Replace, Suspects: secrets.Suspects, IsSecretName: secrets.IsSecretName}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// logOf writes entries to a new log, and returns its folder, file and text.
func logOf(t *testing.T, entries ...audit.Entry) (dir, file string, text []byte) {
	t.Helper()
	dir = t.TempDir()
	must(t, audit.New(dir, masker).Append(entries...))
	file = filepath.Join(dir, "000000000001.jsonl")
	text, err := os.ReadFile(file)
	must(t, err)
	return dir, file, text
}

var three = []audit.Entry{{Event: "a"}, {Event: "b", Reason: "x"}, {Event: "c"}}

func TestAnyChangedByteFails(t *testing.T) {
	dir, file, text := logOf(t, three...)
	for i := range text {
		for _, flip := range []byte{1, 0x20} {
			changed := bytes.Clone(text)
			changed[i] ^= flip
			must(t, os.WriteFile(file, changed, 0o600))
			_, err := audit.Verify(dir)
			if damage, ok := errors.AsType[*audit.Damage](err); !ok || damage.Line != bytes.Count(text[:i], []byte("\n"))+1 {
				t.Fatalf("byte %d (%q): %v", i, text[i], err)
			}
		}
	}
}

func TestMissingAndMovedRecordsFail(t *testing.T) {
	dir, file, text := logOf(t, three...)
	l := bytes.SplitAfter(text, []byte("\n"))
	for _, lines := range [][][]byte{{l[1], l[2]}, {l[0], l[2]}, {l[0], l[2], l[1]}, {l[0], l[0], l[1]}} {
		must(t, os.WriteFile(file, bytes.Join(lines, nil), 0o600))
		if _, err := audit.Verify(dir); err == nil || !strings.Contains(err.Error(), "missing or out of order") {
			t.Errorf("got %v", err)
		}
	}
}

// Each Log has its own descriptors and lock, as a process would.
func TestManyWriters(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "audit")
	var writers sync.WaitGroup
	for range 4 {
		log := audit.New(dir, masker)
		for range 4 {
			writers.Go(func() {
				for range 25 {
					if err := log.Append(audit.Entry{Event: "a"}); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	writers.Wait()
	if summary, err := audit.Verify(dir); err != nil || summary.Records != 400 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestCutRecordIsKeptInARepair(t *testing.T) {
	dir, file, text := logOf(t, three...)
	must(t, os.WriteFile(file, text[:len(text)-100], 0o600))
	must(t, audit.New(dir, masker).Append(audit.Entry{Event: "d"}))
	var events []string
	for line, err := range audit.Lines(dir) {
		must(t, err)
		record, err := line.Record()
		must(t, err)
		events = append(events, record.Event)
		if record.Event == audit.EventRepair && !strings.Contains(record.Fragment, `"event":"c"`) {
			t.Errorf("fragment %q", record.Fragment)
		}
	}
	if _, err := audit.Verify(dir); err != nil || strings.Join(events, " ") != "a b repair d" {
		t.Errorf("events %v, error %v", events, err)
	}
}

func TestDamagedEndIsNotContinued(t *testing.T) {
	dir, file, text := logOf(t, three...)
	must(t, os.WriteFile(file, append(text, "junk\n"...), 0o600))
	if err := audit.New(dir, masker).Append(three[0]); err == nil || !strings.Contains(err.Error(), "claw audit verify") {
		t.Errorf("got %v", err)
	}
}

func TestWriterNoticesARemovedLog(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "audit")
	log := audit.New(dir, masker)
	must(t, log.Append(three...))
	must(t, os.RemoveAll(dir))
	must(t, log.Append(three[0]))
	if summary, err := audit.Verify(dir); err != nil || summary.Records != 1 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestMasking(t *testing.T) {
	bulk := strings.Repeat("é", 2043) + "known-value" + strings.Repeat("x", 1<<20)
	_, _, text := logOf(t, audit.Entry{
		Event: audit.EventDecision, Reason: "sent known-value",
		Call: &call.Call{Tool: "Bash", Args: call.Args{
			"command": "db --password pw1 && TOKEN=workspace rm notes", "content": bulk, "max_tokens": "4000", "known-value": true,
			"headers": map[string]any{"Authorization": "opaque-opaque"}, "argv": []any{"--token", "pw2"},
			"vars": []any{map[string]any{"name": "X-Api-Key", "value": "pw4"}}, "more_headers": []any{[]any{"Authorization", "Basic pw5"}},
			"credentials": map[string]any{"a": []any{"pw3"}},
		}},
		Actions: []call.Action{
			{Kind: call.KindRun, Command: &call.Command{Program: "db", Operands: []string{"pw1", "x=opaque-opaque"}}},
			{Kind: call.KindDelete, File: &call.File{Path: "/workspace/notes", Place: call.PlaceWorkspace}},
			{Kind: call.KindSecret, Secret: &call.Secret{Name: "GITHUB_TOKEN"}},
		},
	})
	for _, secret := range []string{"known-", "pw1", "pw2", "pw3", "pw4", "pw5", "opaque"} {
		if bytes.Contains(text, []byte(secret)) {
			t.Errorf("the record holds %s", secret)
		}
	}
	for _, kept := range []string{`"4000"`, `rm notes`, `"/workspace/notes"`, `"place":"workspace"`, "GITHUB_TOKEN", "[claw:cut length=1052673 sha256="} {
		if !bytes.Contains(text, []byte(kept)) {
			t.Errorf("the record lacks %s", kept)
		}
	}
	if _, err := audit.Parse(text); err != nil || len(text) > 6000 {
		t.Errorf("%d bytes, error %v", len(text), err)
	}
}

// testdata/v1 was written by the first release, and must open in every later one.
func TestFormatVersion1(t *testing.T) {
	if summary, err := audit.Verify("testdata/v1"); err != nil || summary.Records != 5 {
		t.Fatalf("got %+v, %v", summary, err)
	}
	lines, err := audit.Story("testdata/v1", firstCallID(t))
	must(t, err)
	if last, err := lines[len(lines)-1].Record(); err != nil || len(lines) != 4 || last.Outcome.Status != "ok" {
		t.Errorf("%d lines, last %+v, error %v", len(lines), last, err)
	}
}

func firstCallID(t *testing.T) string {
	t.Helper()
	for line, err := range audit.Lines("testdata/v1") {
		must(t, err)
		record, err := line.Record()
		must(t, err)
		return record.CallID
	}
	return ""
}

func FuzzVerify(f *testing.F) {
	text, err := os.ReadFile("testdata/v1/000000000001.jsonl")
	must(f, err)
	f.Add(text[:len(text)/2])
	f.Fuzz(func(t *testing.T, changed []byte) {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "1.jsonl"), changed, 0o600))
		if _, err := audit.Verify(dir); err == nil && !bytes.HasPrefix(text, changed) {
			t.Errorf("%q verified", changed)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	for name, size := range map[string]int{"100B": 100, "100KB": 100_000} {
		b.Run(name, func(b *testing.B) {
			log := audit.New(b.TempDir(), masker)
			entry := audit.Entry{Event: audit.EventDecision, Call: &call.Call{Tool: "Write", Args: call.Args{"content": strings.Repeat("some text ", size/10)}}}
			for b.Loop() {
				must(b, log.Append(entry))
			}
		})
	}
}
