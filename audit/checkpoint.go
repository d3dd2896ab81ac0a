package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const (
	checkpointTitle = "claw audit checkpoint"
	archiveTitle    = "claw audit archive"
	minKeyBytes     = 32
)

// A Key signs checkpoints.
type Key struct {
	signer note.Signer
	// Public verifies them.
	Public string
}

// NewKey derives a key from a random text.
func NewKey(secret string) (*Key, error) {
	if secret = strings.TrimSpace(secret); len(secret) < minKeyBytes {
		return nil, fmt.Errorf("it has under %d characters; make one with: openssl rand -hex 32", minKeyBytes)
	}
	seed := sha256.Sum256([]byte(secret))
	private, public, err := note.GenerateKey(bytes.NewReader(seed[:]), "claw")
	if err != nil {
		return nil, err
	}
	signer, err := note.NewSigner(private)
	return &Key{signer, public}, err
}

// A Checkpoint vouches for every record up to its heads.
type Checkpoint struct {
	// Name says where it is kept.
	Name  string    `json:"-"`
	Time  time.Time `json:"time"`
	Key   string    `json:"key"`
	Heads []Head    `json:"heads"`
	// Note is its signed text.
	Note string `json:"note"`
	// pinned is the key that it had to be signed by, if any.
	pinned string
}

func (k *Key) sign(title string, heads []Head) (c Checkpoint, err error) {
	c = Checkpoint{Time: time.Now().UTC().Truncate(time.Second), Key: k.Public, Heads: heads}
	text := fmt.Sprintf("%s\ntime %s\nkey %s\n", title, c.Time.Format(time.RFC3339), k.Public)
	for _, head := range heads {
		text += fmt.Sprintf("chain %s %d %s\n", head.Chain, head.Seq, head.Hash)
	}
	signed, err := note.Sign(&note.Note{Text: text}, k.signer)
	c.Note = string(signed)
	return c, err
}

// parseCheckpoint does not look at the signature.
func parseCheckpoint(title string, kept Kept) (Checkpoint, error) {
	c := Checkpoint{Name: kept.Name, Note: string(kept.Text)}
	text, _, _ := strings.Cut(c.Note, "\n\n")
	lines := strings.Split(text, "\n")
	if len(lines) < 4 || lines[0] != title {
		return c, errors.New("this is no checkpoint; make one with: claw audit checkpoint")
	}
	var err error
	c.Key = strings.TrimPrefix(lines[2], "key ")
	c.Time, err = time.Parse("time "+time.RFC3339, lines[1])
	for _, line := range lines[3:] {
		var head Head
		_, malformed := fmt.Sscanf(line, "chain %s %d %s", &head.Chain, &head.Seq, &head.Hash)
		c.Heads, err = append(c.Heads, head), errors.Join(err, malformed)
	}
	if err != nil {
		return c, errors.New("this checkpoint is malformed")
	}
	return c, nil
}

// OpenCheckpoint checks the signature against a public key, or if that is empty,
// against the one that the checkpoint names.
func OpenCheckpoint(kept Kept, public string) (Checkpoint, error) {
	return openNote(checkpointTitle, kept, public)
}

func openNote(title string, kept Kept, public string) (Checkpoint, error) {
	kept.Text = append(bytes.TrimSpace(bytes.Clone(kept.Text)), '\n')
	c, err := parseCheckpoint(title, kept)
	if c.pinned = public; err != nil {
		return c, &Damage{Kind: BadCheckpoint, File: kept.Name, Cause: err.Error()}
	}
	verifier, err := note.NewVerifier(cmp.Or(public, c.Key))
	if err != nil && public != "" {
		return c, errors.New("that is no public key; give the line that claw audit key prints")
	} else if err == nil {
		_, err = note.Open(kept.Text, note.VerifierList(verifier))
	}
	if _, other := errors.AsType[*note.UnverifiedNoteError](err); other {
		return c, &Damage{Kind: BadCheckpoint, File: kept.Name, Cause: "this checkpoint is signed by another key than " + verifierName(verifier)}
	} else if err != nil {
		return c, &Damage{Kind: BadCheckpoint, File: kept.Name, Cause: "this checkpoint does not match its signature"}
	}
	return c, nil
}

func verifierName(v note.Verifier) string { return fmt.Sprintf("%s+%08x", v.Name(), v.KeyHash()) }

var errNoRecords = errors.New("the log has no records to sign")

// Checkpoint signs the log as it stands.
func (l *Log) Checkpoint(ctx context.Context) (Checkpoint, error) {
	l.signing.Lock()
	defer l.signing.Unlock()
	l.Settle()
	return l.checkpoint(ctx)
}

// checkpoint replaces an earlier one only if the log still holds what that vouches
// for. Or else cutting the log would need no more than the wait for the next.
func (l *Log) checkpoint(ctx context.Context) (c Checkpoint, err error) {
	key, err := l.Key(ctx)
	if err != nil {
		return c, err
	}
	var alarms []string
	err = l.Store.KeepCheckpoint(ctx, func(latest []byte) (_ []byte, unmet [][]byte, _ error) {
		for _, text := range slices.CompactFunc([][]byte{l.signed, latest}, bytes.Equal) {
			if text == nil {
				continue
			}
			earlier, malformed := parseCheckpoint(checkpointTitle, Kept{Text: text})
			if met, err := meets(ctx, l.Store, earlier.Heads); err != nil {
				return nil, nil, err
			} else if !met || malformed != nil {
				unmet, alarms = append(unmet, text), append(alarms, "The log no longer holds what an earlier checkpoint vouches for. Run claw audit verify.")
			} else if l.Pinned && earlier.Key != key.Public {
				alarms = append(alarms, "The checkpoints' key has changed from "+earlier.Key+".")
			}
		}
		heads, err := l.Store.Heads(ctx)
		if err == nil && len(heads) == 0 {
			err = errNoRecords
		} else if err == nil {
			c, err = key.sign(checkpointTitle, heads)
		}
		return []byte(c.Note), unmet, err
	})
	if err != nil {
		return c, err
	}
	l.signed = []byte(c.Note)
	for _, alarm := range alarms {
		l.Alarm(alarm)
	}
	return c, nil
}

// meets reports whether a log holds each of the heads, or has archived it.
func meets(ctx context.Context, log Reader, heads []Head) (bool, error) {
	for _, head := range heads {
		found, err := firstFrom(ctx, log, head)
		if err != nil || found.Seq < head.Seq || found.Seq == head.Seq && found != head {
			return false, err
		}
	}
	return true, nil
}

// firstFrom returns the record in a head's place, or else the next that there is.
func firstFrom(ctx context.Context, log Reader, head Head) (Head, error) {
	for block, err := range log.Blocks(ctx, Scope{After: &Head{Chain: head.Chain, Seq: head.Seq - 1}}) {
		if err != nil {
			return Head{}, err
		}
		for line := range bytes.Lines(block.Text) {
			if l, err := parseLink(chop(line)); err == nil && l.seq >= head.Seq && string(l.chain) == head.Chain {
				return l.head(), nil
			}
		}
	}
	return Head{}, nil
}
