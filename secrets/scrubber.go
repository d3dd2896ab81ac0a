package secrets

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"claw/policies/call"
)

// MarkerPrefix starts the text that stands in for a secret's value.
const MarkerPrefix = "[claw:secret:"

// window is how many leading bytes of a value are hashed to find candidates.
const window = 8

// filterBits of a tag pick a bit of the filter, which then fits the first-level cache.
const filterBits = 18

// A Scrubber replaces known values with a marker. It keeps salted fingerprints,
// not values, and saves them: a later process then hides a value from a denied
// call without fetching it.
type Scrubber struct {
	file  string
	mu    sync.Mutex // held to replace table
	table atomic.Pointer[table]
}

// A fingerprint recognises one spelling of one value.
type fingerprint struct {
	Name   string `json:"name"`
	Length int    `json:"length"`
	// Tag is 24 bits of a hash of the first window bytes.
	Tag    uint32 `json:"tag"`
	Digest string `json:"digest"`
}

// saved is the fingerprint file.
type saved struct {
	Salt         uint64        `json:"salt,string"`
	Fingerprints []fingerprint `json:"fingerprints"`
}

type table struct {
	saved
	// unsaved are values that only this process knows, by value.
	unsaved map[string]string
	filter  [1 << filterBits / 64]uint64
	byTag   map[uint32][]fingerprint
	// short are the values too short for a fingerprint, longest first.
	short []string
}

// OpenScrubber loads the fingerprints in file, which need not exist.
func OpenScrubber(file string) (*Scrubber, error) {
	s := &Scrubber{file: file}
	stored, err := s.load(newSalt())
	s.table.Store(newTable(stored, map[string]string{}))
	return s, err
}

func newSalt() uint64 {
	var salt [8]byte
	rand.Read(salt[:])
	return binary.LittleEndian.Uint64(salt[:]) | 1
}

func (s *Scrubber) load(salt uint64) (saved, error) {
	stored := saved{Salt: salt}
	text, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		return stored, fmt.Errorf("%s: %w; delete the file, then run: claw secret check", s.file, err)
	}
	return stored, nil
}

// Reload takes in the fingerprints that other processes have saved.
func (s *Scrubber) Reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.table.Load()
	stored, err := s.load(t.Salt)
	if err == nil && len(stored.Fingerprints) > 0 {
		s.table.Store(newTable(stored, t.unsaved))
	}
	return err
}

// Knows reports whether any value of the named secret is hidden.
func (s *Scrubber) Knows(name string) bool {
	t := s.table.Load()
	return slices.ContainsFunc(t.Fingerprints, func(f fingerprint) bool { return f.Name == name }) || slices.Contains(slices.Collect(maps.Values(t.unsaved)), name)
}

// Know hides a value for as long as this process runs.
func (s *Scrubber) Know(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.table.Load(); value != "" && t.unsaved[value] == "" {
		s.table.Store(newTable(t.saved, with(t.unsaved, value, name)))
	}
}

// Forget stops hiding values that only this process knew, and that are dead.
func (s *Scrubber) Forget(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.table.Load(); len(values) > 0 {
		unsaved := maps.Clone(t.unsaved)
		maps.DeleteFunc(unsaved, func(value, _ string) bool { return slices.Contains(values, value) })
		s.table.Store(newTable(t.saved, unsaved))
	}
}

func with(values map[string]string, value, name string) map[string]string {
	all := map[string]string{value: name}
	for v, n := range values {
		all[v] = n
	}
	return all
}

// Remember hides a value from now on, in other processes too.
func (s *Scrubber) Remember(name, value string) error {
	if len(value) < window {
		s.Know(name, value) // its fingerprint would give it away
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.table.Load()
	if slices.Contains(t.Fingerprints, t.fingerprint(name, value)) {
		return nil
	}
	stored, err := s.save(t.Salt, name, value)
	if err != nil {
		return fmt.Errorf("the secret's fingerprint cannot be saved: %w; free some disk space, or check the folder's permissions", err)
	}
	s.table.Store(newTable(stored, t.unsaved))
	return nil
}

func (s *Scrubber) save(salt uint64, name, value string) (saved, error) {
	if err := os.MkdirAll(filepath.Dir(s.file), 0o700); err != nil {
		return saved{}, err
	}
	lock := flock.New(s.file + ".lock")
	if err := lock.Lock(); err != nil {
		return saved{}, err
	}
	defer lock.Close() //nolint:errcheck // closing releases the lock either way
	stored, err := s.load(salt)
	if err != nil {
		return stored, err
	}
	for _, spelling := range spellings(value) {
		if known := stored.fingerprint(name, spelling); !slices.Contains(stored.Fingerprints, known) {
			stored.Fingerprints = append(stored.Fingerprints, known)
		}
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return stored, err
	}
	return stored, maybe.WriteFile(s.file, text, 0o600)
}

// spellings are the forms in which tools commonly print a value.
func spellings(value string) []string {
	quoted, _ := json.Marshal(value) // a string always has a JSON form
	plain, _ := jsontext.AppendQuote(nil, value)
	all := []string{
		value, strings.TrimPrefix(strings.TrimSpace(value), "Bearer "), hex.EncodeToString([]byte(value)), fmt.Sprintf("%X", value),
		url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(value)),
		string(quoted[1 : len(quoted)-1]), string(plain[1 : len(plain)-1]),
		strings.ReplaceAll(string(plain[1:len(plain)-1]), "/", `\/`),
		// As a shell is given it, in single or double quotes.
		strings.ReplaceAll(value, "'", `'\''`), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value),
	}
	all = append(all, pythonSpellings(value)...)
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= window && !strings.HasPrefix(line, "-----") {
			all = append(all, line)
		}
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		all = append(all, encoding.EncodeToString([]byte(value)))
		// Inside a longer text, as in user:password, the value may start at any of three alignments.
		for shift := range 3 {
			text := encoding.EncodeToString(append(make([]byte, shift), value...))
			all = append(all, text[(shift*8+5)/6:(shift+len(value))*8/6])
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(s string) bool { return len(s) < window })
}

// pythonSpellings are what repr and json.dumps make of a value.
func pythonSpellings(value string) []string {
	text := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(value)
	repr := text
	if strings.Contains(value, `"`) {
		repr = strings.ReplaceAll(text, "'", `\'`)
	}
	var asBytes, asJSON []byte
	for _, b := range []byte(repr) {
		if asBytes = append(asBytes, b); b > '~' {
			asBytes = fmt.Appendf(asBytes[:len(asBytes)-1], `\x%02x`, b)
		}
	}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(text, `"`, `\"`))) {
		if unit > '~' {
			asJSON = fmt.Appendf(asJSON, `\u%04x`, unit)
		} else {
			asJSON = append(asJSON, byte(unit))
		}
	}
	return []string{repr, string(asBytes), string(asJSON)}
}

func (s saved) tag(head uint64) uint32 { return uint32(head * s.Salt >> 40) }

func (s saved) digest(text string) string {
	sum := sha256.Sum256(append(binary.LittleEndian.AppendUint64(make([]byte, 0, 128), s.Salt), text...))
	return hex.EncodeToString(sum[:16])
}

func (s saved) fingerprint(name, text string) fingerprint {
	return fingerprint{name, len(text), s.tag(binary.BigEndian.Uint64([]byte(text[:window]))), s.digest(text)}
}

func newTable(stored saved, unsaved map[string]string) *table {
	t := &table{saved: stored, unsaved: unsaved, byTag: map[uint32][]fingerprint{}}
	all := slices.Clone(stored.Fingerprints)
	for value, name := range unsaved {
		if len(value) < window {
			t.short = append(t.short, value)
		}
		for _, spelling := range spellings(value) {
			all = append(all, stored.fingerprint(name, spelling))
		}
	}
	slices.SortFunc(t.short, func(a, b string) int { return len(b) - len(a) })
	slices.SortStableFunc(all, func(a, b fingerprint) int { return b.Length - a.Length })
	for _, known := range all {
		t.byTag[known.Tag] = append(t.byTag[known.Tag], known)
		bit := known.Tag >> (24 - filterBits) % (1 << filterBits)
		t.filter[bit/64] |= 1 << (bit % 64)
	}
	return t
}

// Scrub replaces each known value in text, and leaves all other bytes alone.
func (s *Scrubber) Scrub(text string) string {
	matches, _ := s.table.Load().find(text)
	return replace(text, matches)
}

// FindJSON returns each known value in a JSON value, as it is spelt there, with its name.
func (s *Scrubber) FindJSON(value jsontext.Value) (found map[string]string, err error) {
	t := s.table.Load()
	if len(t.byTag) == 0 && len(t.short) == 0 {
		return nil, nil
	}
	found = map[string]string{}
	_, err = call.Rewrite(value, func(text call.Text) string {
		matches, _ := t.find(text.Value)
		for _, m := range matches {
			found[text.Value[m.start:m.end]] = m.name
		}
		return text.Value
	})
	return found, err
}

// HoldsMarker reports whether text holds the marker of a secret that is hidden.
func (s *Scrubber) HoldsMarker(text string) bool {
	for found := true; found; {
		_, text, found = strings.Cut(text, MarkerPrefix)
		if name, _, closed := strings.Cut(text[:min(len(text), 200)], "]"); closed && s.Knows(name) {
			return true
		}
	}
	return false
}

// ScrubJSON scrubs each key, string and number, however it is escaped.
func (s *Scrubber) ScrubJSON(value jsontext.Value) (jsontext.Value, error) {
	if t := s.table.Load(); len(t.byTag) == 0 && len(t.short) == 0 {
		return value, nil
	}
	return call.Rewrite(value, func(text call.Text) string { return s.Scrub(text.Value) })
}
