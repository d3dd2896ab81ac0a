package audit

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	timeFormat      = "2006-01-02T15:04:05.000000Z"
	hashDigits      = 2 * sha256.Size
	hashSuffixBytes = len(`,"hash":""}`) + hashDigits
	prevBytes       = len(`,"prev":""`) + hashDigits
)

var noHash = strings.Repeat("0", hashDigits)

// A Head is the last record of a chain, or of a part of it.
type Head struct {
	Chain string `json:"chain"`
	Seq   uint64 `json:"seq"`
	Hash  string `json:"hash"`
}

// NewLogID names a log. In a database its chains are ID-1, ID-2 and so on.
func NewLogID() string { return strings.ToLower(rand.Text()[:16]) }

// Start is the head of a chain that has no record yet.
func Start(chain string) Head { return Head{Chain: chain, Hash: noHash} }

// Extend adds to lines the record that follows h, and returns the new head. body
// is a masked Entry.
func (h Head) Extend(lines, body []byte, now time.Time) ([]byte, Head) {
	start := len(lines)
	lines = fmt.Appendf(lines, `{"v":%d,"chain":"%s","seq":%d,"time":"`, Version, h.Chain, h.Seq+1)
	lines = append(now.UTC().AppendFormat(lines, timeFormat), `",`...)
	lines = append(append(lines, body[1:len(body)-1]...), `,"prev":"`+h.Hash+`"`...)
	sum := sha256.Sum256(lines[start:])
	next := Head{h.Chain, h.Seq + 1, hex.EncodeToString(sum[:])}
	return append(lines, `,"hash":"`+next.Hash+"\"}\n"...), next
}

// A link is what ties a line into its chain. Its parts lie in that line.
type link struct {
	chain, prev, hash []byte
	seq               uint64
}

func (l link) head() Head { return Head{string(l.chain), l.seq, string(l.hash)} }

var errFormat = errors.New("is not in the log's format")

// parseLink reads the two ends of a line; the hash vouches for the middle.
func parseLink(line []byte) (l link, err error) {
	trailer := len(line) - hashSuffixBytes - prevBytes
	rest, ok := bytes.CutPrefix(line[:max(trailer, 0)], []byte(`{"v":`))
	field := func(stop byte, next string) (value []byte) {
		end := bytes.IndexByte(rest, stop)
		if ok = ok && end > 0 && bytes.HasPrefix(rest[end:], []byte(next)); ok {
			value, rest = rest[:end], rest[end+len(next):]
		}
		return value
	}
	version, chain, seq, _ := field(',', `,"chain":"`), field('"', `","seq":`), field(',', `,"time":"`), field('"', `",`)
	if !ok {
		return l, errFormat
	}
	end := line[trailer:]
	l = link{chain: chain, prev: end[prevBytes-1-hashDigits : prevBytes-1], hash: end[len(end)-2-hashDigits : len(end)-2]}
	if l.seq, err = strconv.ParseUint(string(seq), 10, 63); err != nil || l.seq == 0 ||
		!bytes.HasPrefix(end, []byte(`,"prev":"`)) || !bytes.HasPrefix(end[prevBytes-1:], []byte(`","hash":"`)) || !bytes.HasSuffix(end, []byte(`"}`)) {
		return l, errFormat
	}
	if string(version) != strconv.Itoa(Version) {
		return l, fmt.Errorf("has format version %.8q, which this release of claw does not know", version)
	}
	return l, nil
}

// sealed reports whether a line matches its own hash.
func (l link) sealed(line []byte) bool {
	var digits [hashDigits]byte
	sum := sha256.Sum256(line[:len(line)-hashSuffixBytes])
	hex.Encode(digits[:], sum[:])
	return bytes.Equal(digits[:], l.hash)
}

// HeadOf returns the head that a line makes.
func HeadOf(line []byte) (Head, error) {
	l, err := parseLink(chop(line))
	return l.head(), err
}

// TimeOf returns a line's time, or the zero time.
func TimeOf(line []byte) time.Time {
	t, _ := time.Parse(time.RFC3339, string(valueAfter(line, `me":"`)))
	return t
}

func chop(line []byte) []byte { return bytes.TrimSuffix(line, []byte("\n")) }
