package audit_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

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

var key, _ = audit.NewKey(strings.Repeat("k", 32))

// open returns a log of its own, as one more process would have.
func open(home string, segmentBytes int64) *audit.Log {
	folder := &audit.Folder{Dir: home + "/audit", CheckpointDir: home + "/checkpoints", SegmentBytes: segmentBytes, CompressAfter: time.Hour}
	return &audit.Log{Store: folder, Masker: masker, Every: time.Hour, Key: func(context.Context) (*audit.Key, error) { return key, nil }}
}

func compressAtOnce(log *audit.Log) {
	folder, _ := log.Store.(*audit.Folder)
	folder.CompressAfter = -time.Hour
}

// verify holds a log against its stored checkpoints.
func verify(t testing.TB, home string, archives ...audit.Reader) (audit.Summary, *audit.Damage) {
	t.Helper()
	store := open(home, 0).Store
	kept, err := store.Checkpoints(t.Context())
	must(t, err)
	checkpoints := make([]audit.Checkpoint, len(kept))
	for i := range kept {
		checkpoints[i], err = audit.OpenCheckpoint(kept[i], key.Public)
		must(t, err)
	}
	summary, err := audit.Verify(t.Context(), checkpoints, append(archives, store)...)
	damage, ok := errors.AsType[*audit.Damage](err)
	if !ok {
		must(t, err)
	}
	return summary, damage
}

// logOf writes entries to a new log, and returns its home, file and text.
func logOf(t *testing.T, entries ...audit.Entry) (home, file string, text []byte) {
	t.Helper()
	home = t.TempDir()
	log := open(home, 0)
	must(t, errors.Join(log.Append(entries...), log.Close()))
	file = filepath.Join(home, "audit", "000000000001.jsonl")
	text, err := os.ReadFile(file)
	must(t, err)
	return home, file, text
}

func all(t testing.TB, records audit.Records) (found []*audit.Found) {
	t.Helper()
	for r, err := range records {
		must(t, err)
		found = append(found, r)
	}
	return found
}

var three = []audit.Entry{{Event: "a"}, {Event: "b", Reason: "x"}, {Event: "c"}}

func TestManyWriters(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	var writers sync.WaitGroup
	for i := range 4 {
		log := open(home, int64(i+1)<<11) // they disagree on when to rotate
		compressAtOnce(log)
		for range 4 {
			writers.Go(func() {
				for n := range 25 {
					if err := log.Append(audit.Entry{Event: "a"}); err != nil {
						t.Error(err)
					} else if n%10 == 0 {
						log.Upkeep()
					}
				}
			})
		}
	}
	writers.Wait()
	compressed, _ := filepath.Glob(home + "/audit/*.zst")
	if summary, damage := verify(t, home); damage != nil || summary.Records != 400 || len(compressed) < 5 {
		t.Errorf("got %+v, %v, with %d compressed segments", summary, damage, len(compressed))
	}
}

func TestACrashIsRepairedOnRecord(t *testing.T) {
	for name, crash := range map[string]func(home, file string, text []byte){
		"in a segment": func(_, file string, text []byte) { must(t, os.WriteFile(file, append(text, `{"v":1,"half`...), 0o600)) },
		"in a new one": func(home, _ string, _ []byte) {
			must(t, os.WriteFile(home+"/audit/000000000004.jsonl", []byte(`{"v":1,"half`), 0o600))
		},
	} {
		home, file, text := logOf(t, three...)
		crash(home, file, text)
		if summary, damage := verify(t, home); damage != nil || !summary.Unfinished {
			t.Errorf("%s: before the repair: %+v, %v", name, summary, damage)
		}
		log := open(home, 0)
		must(t, log.Append(audit.Entry{Event: "d"}))
		records := all(t, audit.Filter{}.Oldest(t.Context(), log.Store))
		if summary, damage := verify(t, home); damage != nil || summary.Unfinished || len(records) != 5 || records[3].Fragment != `{"v":1,"half` {
			t.Errorf("%s: got %+v, %v", name, summary, damage)
		}
	}
}

func TestDamagedEndIsNotContinued(t *testing.T) {
	home, file, text := logOf(t, three...)
	must(t, os.WriteFile(file, append(text, "junk\n"...), 0o600))
	if err := open(home, 0).Append(three[0]); err == nil || !strings.Contains(err.Error(), "claw audit verify") {
		t.Errorf("got %v", err)
	}
}

func TestMasking(t *testing.T) {
	bulk := strings.Repeat("é", 2043) + "known-value" + strings.Repeat("x", 1<<20)
	_, _, text := logOf(t, audit.Entry{
		Event: audit.EventDecision, Reason: "sent known-value",
		Call: &call.Call{Tool: "Bash", Session: "workspace", Args: call.Args{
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
	for _, kept := range []string{`"4000"`, `rm notes`, `"/workspace/notes"`, `"place":"workspace"`, `"session":"workspace"`, "GITHUB_TOKEN", "[claw:cut length=1052673 sha256="} {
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
	home := t.TempDir()
	must(t, os.CopyFS(home+"/audit", os.DirFS("testdata/v1")))
	log := open(home, 0)
	story := all(t, audit.Story(t.Context(), log.Store, "abc537"))
	if len(story) != 4 || story[3].Outcome.Status != "ok" {
		t.Errorf("the story is %+v", story)
	}
	must(t, errors.Join(log.Append(three...), log.Close()))
	if summary, damage := verify(t, home); damage != nil || summary.Records != 8 || summary.Unsigned != 0 {
		t.Fatalf("got %+v, %v", summary, damage)
	}
}

func BenchmarkAppend(b *testing.B) {
	for name, size := range map[string]int{"100B": 100, "100KB": 100_000} {
		b.Run(name, func(b *testing.B) {
			log := open(b.TempDir(), 0)
			entry := audit.Entry{Event: audit.EventDecision, Call: &call.Call{Tool: "Write", Args: call.Args{"content": strings.Repeat("some text ", size/10)}}}
			for b.Loop() {
				must(b, log.Append(entry))
			}
		})
	}
}
