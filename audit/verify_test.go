package audit_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"claw/audit"
)

func TestAnyChangedByteFails(t *testing.T) {
	home, file, text := logOf(t, three...)
	for i := range text {
		for _, flip := range []byte{1, 0x20} {
			changed := bytes.Clone(text)
			changed[i] ^= flip
			must(t, os.WriteFile(file, changed, 0o600))
			if _, damage := verify(t, home); damage == nil || damage.Line != bytes.Count(text[:i], []byte("\n"))+1 {
				t.Fatalf("byte %d (%q): %v", i, text[i], damage)
			}
		}
	}
}

// reseal gives a line another prev, and the hash that goes with it.
func reseal(line, prev string) (sealed, hash string) {
	body := line[:strings.LastIndex(line, `,"prev":"`)] + `,"prev":"` + prev + `"`
	hash = fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	return body + `,"hash":"` + hash + "\"}\n", hash
}

func prevOf(line string) string { return line[len(line)-141 : len(line)-77] }

// Each tampering gets the lines and two places i < j, and says what must be named.
var tamperings = map[string]func(lines []string, i, j int) (changed []string, kind string, seq int){
	"alter": func(l []string, i, _ int) ([]string, string, int) {
		l[i] = strings.Replace(l[i], "text", "next", 1)
		return l, audit.Edited, i + 1
	},
	"alter and rehash": func(l []string, i, _ int) ([]string, string, int) {
		l[i], _ = reseal(strings.Replace(l[i], "text", "next", 1), prevOf(l[i]))
		return l, audit.Edited, i + 1
	},
	"drop": func(l []string, i, j int) ([]string, string, int) { return slices.Delete(l, i, j), audit.Gap, i + 1 },
	"repeat": func(l []string, i, j int) ([]string, string, int) {
		return slices.Insert(l, j, l[i]), audit.Reordered, j + 1
	},
	"swap": func(l []string, i, j int) ([]string, string, int) {
		l[i], l[j] = l[j], l[i]
		if i == 0 { // a log may start later than at 1
			i = j
		}
		return l, audit.Reordered, i + 1
	},
	"cut": func(l []string, _, j int) ([]string, string, int) { return l[:j], audit.CutTail, j + 1 },
	"cut within a record": func(l []string, i, j int) ([]string, string, int) {
		return append(l[:j], l[j][:len(l[j])-1-i]), audit.CutTail, j + 1
	},
	"empty": func([]string, int, int) ([]string, string, int) { return nil, audit.Emptied, 1 },
	"rewrite": func(l []string, i, _ int) ([]string, string, int) {
		l[i] = strings.Replace(l[i], "text", "next", 1)
		for hash := prevOf(l[i]); i < len(l); i++ {
			l[i], hash = reseal(l[i], hash)
		}
		return l, audit.Rewritten, len(l)
	},
}

func TestEveryTamperingIsNamed(t *testing.T) {
	const records = 40
	home, file, text := logOf(t, slices.Repeat([]audit.Entry{{Event: "a", Reason: "text"}}, records)...)
	random := rand.New(rand.NewPCG(1, 2))
	for name, tamper := range tamperings {
		for range 100 {
			i := random.IntN(records - 1)
			j := i + 1 + random.IntN(records-1-i)
			lines, kind, seq := tamper(slices.Collect(strings.Lines(string(text))), i, j)
			must(t, os.WriteFile(file, []byte(strings.Join(lines, "")), 0o600))
			if _, damage := verify(t, home); damage == nil || damage.Kind != kind || damage.Seq != uint64(seq) {
				t.Fatalf("%s at %d and %d: got %#v, want %s at record %d", name, i+1, j+1, damage, kind, seq)
			}
		}
	}
}

func TestTheNextCheckpointHidesNoDamage(t *testing.T) {
	for kind, damage := range map[string]func(home, file string, text []byte) error{
		audit.Emptied: func(home, _ string, _ []byte) error { return os.RemoveAll(home + "/audit") },
		audit.Rewritten: func(_, file string, text []byte) error {
			return os.Truncate(file, int64(bytes.IndexByte(text, '\n')+1))
		},
	} {
		home, file, text := logOf(t, three...)
		must(t, damage(home, file, text))
		for range 3 {
			log := open(home, 0)
			must(t, errors.Join(log.Append(three...), log.Close()))
		}
		var alarms audit.Filter
		must(t, alarms.Where("event", audit.EventAlarm))
		if _, got := verify(t, home); got == nil || got.Kind != kind || len(all(t, alarms.Oldest(t.Context(), open(home, 0).Store))) != 1 {
			t.Errorf("got %#v, want %s and one alarm", got, kind)
		}
	}
}

func TestARunningWriterRemembersItsCheckpoint(t *testing.T) {
	home := t.TempDir()
	log := open(home, 0)
	must(t, log.Append(three...))
	log.Upkeep()
	must(t, errors.Join(os.RemoveAll(home), log.Append(three...), log.Close()))
	if _, damage := verify(t, home); damage == nil || damage.Kind != audit.Emptied {
		t.Errorf("got %v", damage)
	}
}

func TestCheckpointsNeedTheirKey(t *testing.T) {
	home, _, _ := logOf(t, three...)
	text, err := os.ReadFile(home + "/checkpoints/latest")
	must(t, err)
	other, _ := audit.NewKey(strings.Repeat("o", 32))
	if _, err := audit.OpenCheckpoint(audit.Kept{Text: text}, other.Public); err == nil || !strings.Contains(err.Error(), "another key") {
		t.Errorf("got %v", err)
	}
	if _, err := audit.OpenCheckpoint(audit.Kept{Text: bytes.Replace(text, []byte(" 3 "), []byte(" 2 "), 1)}, key.Public); err == nil {
		t.Error("a changed checkpoint opened")
	}
}

func TestArchive(t *testing.T) {
	home := t.TempDir()
	log := open(home, 1<<10)
	fill := func() time.Time {
		for range 20 {
			must(t, log.Append(three[1]))
		}
		time.Sleep(time.Millisecond)
		return time.Now()
	}
	first := fill()
	early, err := log.Checkpoint(t.Context())
	must(t, err)
	second := fill()
	for i, before := range []time.Time{first, first, second} {
		cuts, err := log.Archive(t.Context(), before, home+"/old", "ann")
		if summary, damage := verify(t, home); err != nil || damage != nil || (len(cuts) == 0) != (i == 1) || summary.Archived < 20 {
			t.Fatalf("round %d: moved %v, %v: %+v, %v", i, cuts, err, summary, damage)
		}
	}
	archive, err := audit.Copy(home + "/old")
	must(t, err)
	if summary, damage := verify(t, home, archive); damage != nil || summary.Records != 42 || summary.Archived != 0 {
		t.Errorf("with the archive: %+v, %v", summary, damage)
	}
	if _, err := audit.Verify(t.Context(), []audit.Checkpoint{early}, log.Store); err == nil || !strings.Contains(err.Error(), "--archive") {
		t.Errorf("a checkpoint from before the archiving gave %v", err)
	}
	if _, err := audit.Verify(t.Context(), []audit.Checkpoint{early}, archive, log.Store); err != nil {
		t.Error(err)
	}

	// Deleting more, with a forged record to excuse it, is a gap, also once a checkpoint covers that.
	fill()
	files, _ := filepath.Glob(home + "/audit/*.jsonl")
	must(t, errors.Join(log.Close(), os.Remove(files[0])))
	forged := []audit.Head{{Chain: early.Heads[0].Chain, Seq: 60}}
	must(t, errors.Join(log.Append(audit.Entry{Event: audit.EventArchive, Archived: forged, Vouched: early.Note}), log.Close()))
	if _, damage := verify(t, home); damage == nil || damage.Kind != audit.Gap {
		t.Errorf("got %v", damage)
	}
}

func TestAnInterruptedArchivingIsNoDamage(t *testing.T) {
	home, file, text := logOf(t, three...)
	_, err := open(home, 0).Archive(t.Context(), time.Now(), home+"/old", "ann")
	must(t, errors.Join(err, os.WriteFile(file, text, 0o600)))
	archive, err := audit.Copy(home + "/old")
	must(t, err)
	if summary, damage := verify(t, home, archive); damage != nil || summary.Records != 4 {
		t.Errorf("got %+v, %v", summary, damage)
	}
}

func FuzzVerify(f *testing.F) {
	text, err := os.ReadFile("testdata/v1/000000000001.jsonl")
	must(f, err)
	f.Add(text[:len(text)/2])
	f.Fuzz(func(t *testing.T, changed []byte) {
		home := t.TempDir()
		must(t, errors.Join(os.Mkdir(home+"/audit", 0o700), os.WriteFile(home+"/audit/1.jsonl", changed, 0o600), os.WriteFile(home+"/audit/2.jsonl", nil, 0o600)))
		for range audit.Story(t.Context(), open(home, 0).Store, "abc5") { //nolint:revive // it must only not crash
		}
		if _, damage := verify(t, home); damage == nil && !bytes.HasPrefix(text, changed) {
			t.Errorf("%q verified", changed)
		}
	})
}

func FuzzCheckpoint(f *testing.F) {
	log := open(f.TempDir(), 0)
	must(f, log.Append(three...))
	signed, err := log.Checkpoint(f.Context())
	must(f, err)
	f.Add([]byte(signed.Note))
	f.Fuzz(func(t *testing.T, text []byte) {
		if c, err := audit.OpenCheckpoint(audit.Kept{Text: text}, key.Public); err == nil && len(c.Heads) != 1 {
			t.Errorf("%q opened", text)
		}
	})
}
