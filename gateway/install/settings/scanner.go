package settings

import (
	"errors"
	"strconv"
	"strings"
)

// A scanner finds the structure of JSON5 text.
type scanner struct {
	text string
	at   int
}

// skip passes over white space and comments.
func (s *scanner) skip() {
	for {
		rest := strings.TrimLeft(s.text[s.at:], " \t\r\n\ufeff\u00a0")
		switch s.at = len(s.text) - len(rest); {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return
		}
		s.at = len(s.text) - len(rest)
	}
}

func (s *scanner) take(b byte) bool {
	s.skip()
	taken := s.at < len(s.text) && s.text[s.at] == b
	if taken {
		s.at++
	}
	return taken
}

func (s *scanner) value(depth int) (n *node, err error) {
	s.skip()
	n = &node{start: s.at, from: s.at}
	switch {
	case depth > 200:
		err = errors.New("this is nested too deeply")
	case s.take('{'):
		err = s.members(n, '}', depth)
	case s.take('['):
		err = s.members(n, ']', depth)
	default:
		err = s.scalar()
	}
	n.end = s.at
	return n, err
}

func (s *scanner) members(n *node, closer byte, depth int) error {
	for !s.take(closer) {
		if count := len(n.children); count > 0 && n.children[count-1].comma == 0 {
			return errors.New("a comma or a closing bracket is missing")
		}
		from, key := s.at, Index(len(n.children))
		if closer == '}' {
			if err := s.scalar(); err != nil {
				return err
			}
			if key = unquote(s.text[from:s.at]); !s.take(':') {
				return errors.New("a colon is missing")
			}
		}
		child, err := s.value(depth + 1)
		if err != nil {
			return err
		}
		if child.from, child.key = from, key; s.take(',') {
			child.comma = s.at - 1
		}
		n.children = append(n.children, child)
	}
	return nil
}

// scalar passes over a string, a number or a bare word.
func (s *scanner) scalar() error {
	rest := s.text[s.at:]
	if rest != "" && (rest[0] == '"' || rest[0] == '\'') {
		for i := 1; i < len(rest) && rest[i] != '\n'; i++ {
			switch rest[i] {
			case '\\':
				i++
			case rest[0]:
				s.at += i + 1
				return nil
			}
		}
		return errors.New("a quote is not closed")
	}
	length := strings.IndexAny(rest, " \t\r\n,:[]{}/\"'")
	if length < 0 {
		length = len(rest)
	}
	if s.at += length; length == 0 {
		return errors.New("a value is missing")
	}
	return nil
}

// unquote returns the text of a string, or a bare word as it is.
func unquote(raw string) string {
	if raw[0] != '"' && raw[0] != '\'' {
		return raw
	}
	var text strings.Builder
	for rest := raw[1 : len(raw)-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil { // an escape that stands for its own character
			r, tail = rune(rest[min(1, len(rest)-1)]), rest[min(2, len(rest)):]
		}
		text.WriteRune(r)
		rest = tail
	}
	return text.String()
}
