package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The kinds of Damage.
const (
	Edited        = "edit"
	Gap           = "gap"
	Reordered     = "reordering"
	CutTail       = "cut_tail"
	Emptied       = "emptied"
	Rewritten     = "rewritten"
	MissingChain  = "missing_chain"
	BadCheckpoint = "bad_checkpoint"
	BadIndex      = "bad_index"
)

// A Damage is a place where the log is not as claw wrote it.
type Damage struct {
	Kind string `json:"kind"`
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
	// Chain and Seq name the first bad record.
	Chain string `json:"chain,omitzero"`
	Seq   uint64 `json:"seq,omitzero"`
	Cause string `json:"cause"`
}

func (d *Damage) Error() string {
	if d.Line == 0 {
		return d.File + ": " + d.Cause
	}
	return fmt.Sprintf("%s:%d: %s", d.File, d.Line, d.Cause)
}

// A Summary describes a log that verified.
type Summary struct {
	Records uint64 `json:"records"`
	Heads   []Head `json:"heads"`
	// Unsigned counts the records after the checkpoints, of which the latest is from Signed.
	Unsigned uint64    `json:"unsigned"`
	Signed   time.Time `json:"signed,omitzero"`
	// Archived counts the records that were moved away, and were not checked.
	Archived uint64 `json:"archived,omitzero"`
	// Unfinished says that a crash left half a record at the end.
	Unfinished bool `json:"unfinished,omitzero"`
}

// Verify checks every record's hash and its place in its chain, and that the log
// holds what the checkpoints vouch for. It reads the parts in turn, as one log. The
// error for the first bad record is a *Damage.
func Verify(ctx context.Context, checkpoints []Checkpoint, parts ...Reader) (Summary, error) {
	v := verifier{name: parts[len(parts)-1].String(), checkpoints: checkpoints, chains: map[string]*chain{}, vouched: map[Head]string{}}
	for _, c := range checkpoints {
		for _, head := range c.Heads {
			v.vouched[Head{Chain: head.Chain, Seq: head.Seq}] = ""
		}
	}
	for _, part := range parts {
		for _, c := range v.chains {
			c.resumed = true
		}
		for block, err := range mapBlocks(ctx, part, Scope{Verifying: true}, hashBlock) {
			if err == nil {
				err = v.block(block)
			}
			if err != nil {
				return Summary{}, err
			}
		}
	}
	return v.finish()
}

// A hashed block has had the slow part of its checks.
type hashed struct {
	file     string
	rows     bool
	lines    []hashedLine
	badIndex error
}

type hashedLine struct {
	link
	text    []byte
	problem error
	torn    bool
}

func hashBlock(block Block) hashed {
	h := hashed{file: block.File, rows: block.Rows, lines: make([]hashedLine, 0, len(block.Text)>>10)}
	for text := range bytes.Lines(block.Text) {
		line := hashedLine{text: chop(text), torn: text[len(text)-1] != '\n'}
		if line.link, line.problem = parseLink(line.text); line.problem == nil && !line.sealed(line.text) {
			line.problem = errEdited
		}
		h.lines = append(h.lines, line)
	}
	if block.Check != nil {
		h.badIndex = block.Check()
	}
	return h
}

var errEdited = errors.New("was edited: it does not match its hash")

// A chain is as much of one as has been read.
type chain struct {
	id   string
	seq  uint64
	hash []byte
	// first is its first record here, at start, and before that one's prev.
	first  uint64
	before string
	// resumed is set until its first record in the next part. That may repeat the end of the last, up to join.
	resumed bool
	join    Head
	start   Damage
}

type verifier struct {
	name        string
	checkpoints []Checkpoint
	// vouched holds the hash that was found in each checkpoint's place.
	vouched map[Head]string
	chains  map[string]*chain
	current *chain
	file    string
	line    int
	// archives are the records of that event.
	archives []Record
	// jump is a record that came too early, until it is known whether the right one follows.
	jump, torn *Damage
	badIndex   error
}

func (v *verifier) damage(kind string, seq uint64, format string, args ...any) *Damage {
	return &Damage{kind, v.file, v.line, v.current.id, seq, fmt.Sprintf(format, args...)}
}

func (v *verifier) block(block hashed) error {
	if v.badIndex = cmp.Or(v.badIndex, block.badIndex); block.file != v.file {
		v.file, v.line = block.file, 0
	}
	for _, line := range block.lines {
		if v.line++; block.rows {
			v.line, v.file = 0, block.file
			if line.problem == nil || v.current != nil {
				v.file += ", chain " + cmp.Or(string(line.chain), cmp.Or(v.current, &chain{}).id)
			}
		}
		if v.jump == nil {
			if err := v.follow(line); err != nil {
				return err
			}
		} else if line.problem == nil && line.seq == v.jump.Seq && string(line.chain) == v.jump.Chain {
			v.jump.Kind, v.jump.Cause = Reordered, fmt.Sprintf("records are out of order: record %d belongs here, and stands at %s:%d", line.seq, v.file, v.line)
			return v.jump
		}
	}
	return nil
}

func (v *verifier) follow(line hashedLine) error {
	if v.torn != nil {
		return v.torn
	}
	if known := v.chains[string(line.chain)]; known != nil {
		v.current = known
	} else if v.current == nil || line.problem == nil {
		if err := v.begin(line); err != nil {
			return err
		}
	}
	c := v.current
	if c.resumed && line.problem == nil && line.seq <= c.seq && line.seq >= c.first { // a crash came between an archive's copy and the removal
		c.join, c.seq, c.hash = Head{c.id, c.seq, string(c.hash)}, line.seq-1, bytes.Clone(line.prev)
	}
	want := c.seq + 1
	switch c.resumed = false; {
	case line.torn:
		v.torn = v.damage(CutTail, want, "the log's end was cut off: record %d is cut short", want)
		return nil
	case line.problem == errFormat && bytes.HasSuffix(line.text, []byte("\r")): //nolint:errorlint // it is never wrapped
		return v.damage(Edited, want, "record %d was edited: its line ends in CR LF, as after a copy in text mode", want)
	case line.problem == errFormat: //nolint:errorlint // as above
		return v.damage(Edited, want, "record %d was edited: it %v", want, line.problem)
	case line.problem != nil:
		return v.damage(Edited, want, "record %d %v", want, line.problem)
	case line.seq > want:
		v.jump = v.damage(Gap, want, "there is a gap: %s missing", records(want, line.seq-1))
		return nil
	case line.seq < c.first:
		c.start.Kind, c.start.Seq, c.start.Cause = Reordered, c.first, fmt.Sprintf("records are out of order: record %d stands here, before record %d", c.first, line.seq)
		return &c.start
	case line.seq < want:
		return v.damage(Reordered, want, "records are out of order: record %d stands again where record %d belongs", line.seq, want)
	case !bytes.Equal(line.prev, c.hash):
		return v.damage(Edited, max(1, c.seq), "record %d was edited and given a new hash, or the next was: they do not follow from each other", max(1, c.seq))
	case line.seq == c.join.Seq && string(line.hash) != c.join.Hash:
		return v.damage(Rewritten, want, "the chain was rewritten at or before record %d: the archive has another", want)
	}
	c.seq, c.hash = line.seq, append(c.hash[:0], line.hash...)
	if _, named := v.vouched[Head{Chain: c.id, Seq: c.seq}]; named {
		v.vouched[Head{Chain: c.id, Seq: c.seq}] = string(line.hash)
	}
	if string(valueAfter(line.text, `vent":"`)) == EventArchive {
		record, _ := Parse(line.text) // one that cannot be read excuses nothing
		v.archives = append(v.archives, record)
	}
	return nil
}

func records(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d is", first)
	}
	return fmt.Sprintf("records %d to %d are", first, last)
}

// begin takes a chain's first record on trust. finish asks where the earlier ones are.
func (v *verifier) begin(line hashedLine) error {
	c := &chain{id: string(line.chain), first: 1, hash: []byte(noHash), start: Damage{File: v.file, Line: v.line, Chain: string(line.chain)}}
	if v.current != nil {
		log, number := SplitChain(c.id)
		if known, other := SplitChain(v.current.id); log != known || number == 0 || other == 0 {
			return v.damage(Rewritten, v.current.seq+1, "the chain was rewritten: this record belongs to another log")
		}
	}
	if line.problem == nil && line.seq > 1 {
		c.first, c.seq, c.hash, c.before = line.seq, line.seq-1, bytes.Clone(line.prev), string(line.prev)
	}
	if v.current = c; line.problem == nil {
		v.chains[c.id] = c
	}
	return nil
}

// SplitChain returns the log that a chain belongs to, and its number there.
func SplitChain(id string) (log string, number int) {
	log, suffix, _ := strings.Cut(id, "-")
	number, _ = strconv.Atoi(suffix) // a folder's one chain has none
	return log, number
}

func (v *verifier) finish() (s Summary, err error) {
	if v.jump != nil {
		return s, v.jump
	}
	for _, id := range slices.Sorted(maps.Keys(v.chains)) {
		c := v.chains[id]
		if c.first > 1 && !v.archived(c) {
			c.start.Kind, c.start.Seq = Gap, 1
			c.start.Cause = fmt.Sprintf("there is a gap: %s missing, and no signed archiving explains it; if there is an archive, add --archive DIR", records(1, c.first-1))
			return Summary{}, &c.start
		}
		if c.seq < c.join.Seq {
			return Summary{}, &Damage{Kind: CutTail, File: v.name, Chain: id, Seq: c.seq + 1, Cause: "the log's end was cut off: the archive goes further"}
		}
		if log, number := SplitChain(id); number > 1 && v.chains[fmt.Sprint(log, "-", number-1)] == nil {
			return Summary{}, missingChain(v.name, fmt.Sprint(log, "-", number-1))
		}
		s.Heads = append(s.Heads, Head{id, c.seq, string(c.hash)})
		s.Records, s.Archived = s.Records+c.seq-c.first+1, s.Archived+c.first-1
		s.Unsigned += c.seq - min(c.seq, max(v.signedUpTo(id), c.first-1))
	}
	for _, checkpoint := range v.checkpoints {
		if err := v.meet(checkpoint); err != nil {
			return Summary{}, err
		} else if checkpoint.Time.After(s.Signed) {
			s.Signed = checkpoint.Time
		}
	}
	// After the checkpoints, half a record is what a crash leaves.
	if s.Unfinished = v.torn != nil; s.Unfinished && len(v.checkpoints) == 0 {
		v.torn.Cause += ", by a crash or an edit"
		return Summary{}, v.torn
	}
	return s, v.badIndex
}

func missingChain(file, id string) error {
	return &Damage{Kind: MissingChain, File: file, Chain: id, Seq: 1, Cause: "the whole chain " + id + " is missing"}
}

func (v *verifier) signedUpTo(id string) (seq uint64) {
	for _, checkpoint := range v.checkpoints {
		for _, head := range checkpoint.Heads {
			if head.Chain == id {
				seq = max(seq, head.Seq)
			}
		}
	}
	return seq
}

// archived reports whether a signed record, which the checkpoints cover, explains a chain's missing start.
func (v *verifier) archived(c *chain) bool {
	pinned := append(slices.Clip(v.checkpoints), Checkpoint{})[0].pinned
	return slices.ContainsFunc(v.archives, func(r Record) bool {
		vouched, err := openNote(archiveTitle, Kept{Text: []byte(r.Vouched)}, pinned)
		return err == nil && (len(v.checkpoints) == 0 || r.Seq <= v.signedUpTo(r.Chain)) && slices.ContainsFunc(vouched.Heads, func(cut Head) bool {
			return cut == Head{c.id, c.first - 1, c.before} || cut.Chain == c.id && cut.Seq >= c.first // after a crash, some are still here
		})
	})
}

// meet says how the log falls short of a checkpoint.
func (v *verifier) meet(checkpoint Checkpoint) error {
	vouches := fmt.Sprintf("the checkpoint of %s (%s) vouches for", checkpoint.Time.Format(time.RFC3339), checkpoint.Name)
	for _, head := range checkpoint.Heads {
		c, d := v.chains[head.Chain], &Damage{File: v.name, Chain: head.Chain, Seq: 1}
		log, _ := SplitChain(head.Chain)
		switch {
		case v.torn != nil && (c == nil && len(v.chains) == 0 || c != nil && c.seq < head.Seq):
			return v.torn
		case len(v.chains) == 0:
			d.Kind, d.Cause = Emptied, fmt.Sprintf("the log was emptied: it has no records, and %s %d", vouches, head.Seq)
		case c == nil && strings.HasPrefix(v.current.id, log+"-"):
			return missingChain(v.name, head.Chain)
		case c == nil:
			d.Kind, d.Cause = Emptied, fmt.Sprintf("the log was emptied and begun anew: %s %d records of another chain", vouches, head.Seq)
		case c.seq < head.Seq:
			d.Kind, d.Seq, d.Cause = CutTail, c.seq+1, fmt.Sprintf("the log's end was cut off: %s missing, which %s", records(c.seq+1, head.Seq), vouches)
		case head.Seq < c.first:
			d.Kind, d.Cause = Gap, fmt.Sprintf("%s record %d, which has been archived; add --archive DIR", vouches, head.Seq)
		case v.vouched[Head{Chain: head.Chain, Seq: head.Seq}] != head.Hash:
			d.Kind, d.Seq, d.Cause = Rewritten, head.Seq, fmt.Sprintf("the chain was rewritten at or before record %d: it is not the one that %s", head.Seq, vouches)
		default:
			continue
		}
		return d
	}
	return nil
}
