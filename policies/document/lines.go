package document

import (
	"bytes"
	"sort"
)

// A lineIndex maps offsets to lines. Its marks are in order of offset.
type lineIndex []mark

type mark struct{ offset, line int }

func newLineIndex(text []byte) lineIndex {
	var index lineIndex
	offset := 0
	for line := range bytes.Lines(text) {
		index = append(index, mark{offset, len(index) + 1})
		offset += len(line)
	}
	return index
}

func (index lineIndex) at(offset int) int {
	after := sort.Search(len(index), func(i int) bool { return index[i].offset > offset })
	if after == 0 {
		return 1
	}
	return index[after-1].line
}
