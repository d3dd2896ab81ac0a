package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
)

// A link is the part of a record that ties it into the chain.
type link struct {
	V     int    `json:"v"`
	Chain string `json:"chain"`
	Seq   uint64 `json:"seq"`
	Prev  string `json:"prev"`
	Hash  string `json:"hash"`
}

const (
	hashSuffixBytes = len(`,"hash":""}`) + 2*sha256.Size
	prevBytes       = len(`,"prev":""`) + 2*sha256.Size
)

// parseLink reads the two ends of a line; the hash vouches for the middle.
func parseLink(line []byte) (link, error) {
	var l link
	header := bytes.Index(line, []byte(`,"time":`))
	trailer := len(line) - hashSuffixBytes - prevBytes
	if header < 0 || trailer < header || json.Unmarshal(append(line[:header:header], line[trailer:]...), &l) != nil || len(l.Hash) != 2*sha256.Size {
		return l, errors.New("is not in the log's format")
	}
	if l.V != Version {
		return l, fmt.Errorf("has format version %d, which this release of claw does not know", l.V)
	}
	return l, nil
}

// A Summary describes a log that verified.
type Summary struct {
	Records uint64 `json:"records"`
	Chain   string `json:"chain,omitzero"`
	// Head is the last record's hash.
	Head string `json:"head,omitzero"`
}

// Verify checks every record's hash and its place in the chain. The error for
// the first bad record is a *Damage.
func Verify(dir string) (Summary, error) {
	last := link{Hash: noHash}
	for line, err := range Lines(dir) {
		if err == nil {
			last, err = follow(last, line)
		}
		if err != nil {
			return Summary{}, err
		}
	}
	if last.Seq == 0 {
		return Summary{}, nil
	}
	return Summary{last.Seq, last.Chain, last.Hash}, nil
}

func follow(last link, line Line) (link, error) {
	want := last.Seq + 1
	if line.Torn {
		return last, line.damage("record %d is cut short, by a crash or an edit", want)
	}
	next, err := parseLink(line.Text)
	if err != nil {
		return last, line.damage("record %d %v", want, err)
	}
	sum := sha256.Sum256(line.Text[:len(line.Text)-hashSuffixBytes])
	switch {
	case hex.EncodeToString(sum[:]) != next.Hash:
		return last, line.damage("record %d was edited: it does not match its hash", want)
	case last.Seq > 0 && next.Chain != last.Chain:
		return last, line.damage("this record belongs to another log")
	case next.Seq != want:
		return last, line.damage("record %d stands where record %d belongs: records are missing or out of order", next.Seq, want)
	case next.Prev != last.Hash:
		return last, line.damage("record %d does not follow from the one before: one of the two was replaced", want)
	}
	return next, nil
}
