package audit

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// Last yields the latest n lines, oldest first, or all of them if n is 0.
func Last(dir string, n int) iter.Seq2[Line, error] {
	if n == 0 {
		return Lines(dir)
	}
	return func(yield func(Line, error) bool) {
		var ring []Line
		seen := 0
		for line, err := range Lines(dir) {
			if err != nil {
				yield(line, err)
				return
			}
			if seen < n {
				ring = append(ring, Line{})
			}
			line.Text = append(ring[seen%n].Text[:0], line.Text...)
			ring[seen%n] = line
			seen++
		}
		for i := seen - len(ring); i < seen; i++ {
			if !yield(ring[i%n], nil) {
				return
			}
		}
	}
}

// Unfinished returns the ids of the calls that went to a host's own prompt and
// have no later record: claw never learned what became of them.
func Unfinished(dir string) (map[string]bool, error) {
	ids := map[string]bool{}
	for line, err := range Lines(dir) {
		if err != nil {
			return nil, err
		}
		_, rest, _ := bytes.Cut(line.Text, []byte(`"call_id":"`))
		id, _, _ := bytes.Cut(rest, []byte(`"`))
		if bytes.Contains(rest, []byte(`"status":"asked_in_host"`)) {
			ids[string(id)] = true
		} else {
			delete(ids, string(id))
		}
	}
	return ids, nil
}

// LastCalls returns when each host last had a call judged, in any session but except.
func LastCalls(dir string, hosts []string, except string) (map[string]time.Time, error) {
	last := map[string][]byte{}
	for line, err := range Lines(dir) {
		if err != nil {
			return nil, err
		}
		for _, host := range hosts {
			if _, rest, ok := bytes.Cut(line.Text, []byte(`"host":"`+host+`","agent":`)); ok && !bytes.Contains(rest, []byte(`"session":"`+except+`"`)) {
				last[host] = append(last[host][:0], line.Text...)
			}
		}
	}
	times := map[string]time.Time{}
	for host, text := range last {
		if record, err := Parse(text); err == nil {
			times[host] = record.Time
		}
	}
	return times, nil
}

// Story returns the lines about one call or one approval, given the start of its
// id: every call that shares the approval, and all that happened to those calls.
func Story(dir, prefix string) ([]Line, error) {
	prefix = strings.ToLower(prefix)
	if len(prefix) < 4 {
		return nil, fmt.Errorf("%q is too short to name a call; give more of the id from: claw audit list", prefix)
	}
	ids := []string{prefix}
	for {
		lines, related, err := mentioning(dir, ids)
		if err != nil {
			return nil, err
		}
		if len(lines) == 0 {
			return nil, fmt.Errorf("no call or approval has the id %q; see: claw audit list", prefix)
		}
		if slices.Equal(related, ids) {
			return lines, nil
		}
		ids = related
	}
}

// mentioning returns the lines with one of the ids, and all the ids on them.
func mentioning(dir string, ids []string) (lines []Line, related []string, err error) {
	for line, err := range Lines(dir) {
		if err != nil {
			return nil, nil, err
		}
		if !slices.ContainsFunc(ids, func(id string) bool { return bytes.Contains(line.Text, []byte(`id":"`+id)) }) {
			continue
		}
		record, err := line.Record()
		if err != nil {
			return nil, nil, err
		}
		own := []string{record.CallID}
		if record.Approval != nil {
			own = append(own, record.Approval.ID)
		}
		if slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(own[0], id) || strings.HasPrefix(own[len(own)-1], id) }) {
			line.Text = bytes.Clone(line.Text)
			lines, related = append(lines, line), append(related, own...)
		}
	}
	slices.Sort(related)
	return lines, slices.DeleteFunc(slices.Compact(related), func(id string) bool { return id == "" }), nil
}
