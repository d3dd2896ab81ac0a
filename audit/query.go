package audit

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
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
