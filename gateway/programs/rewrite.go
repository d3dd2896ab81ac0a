package programs

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"claw/gateway/config"
)

// Rewrite puts prefix before each bound program that a script starts directly, and
// lists their secrets. All other bytes stay, but for the $NAME of a secret for
// curl, which is kept from the shell.
func (b Bindings) Rewrite(script, prefix string) (rewritten string, names []string) {
	if len(b.Config.SecretNames(func(s config.Secret) bool { return len(s.Programs)+len(s.Hosts) > 0 })) == 0 {
		return script, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script, nil // it is held as unreadable
	}
	insertions := map[uint]string{}
	for node := range syntax.Preorder(file) {
		command, ok := node.(*syntax.CallExpr)
		if !ok || len(command.Args) == 0 {
			continue
		}
		program := filepath.Base(command.Args[0].Lit())
		found := b.Named(program)
		for _, word := range command.Args[1:] {
			for _, use := range expansions(word.Parts) {
				if secrets := b.forHosts(script[use.Pos().Offset():use.End().Offset()]); program == "curl" && secrets != nil {
					found, insertions[use.Pos().Offset()] = append(found, secrets...), `\`
				}
			}
		}
		if len(found) > 0 {
			names, insertions[command.Args[0].Pos().Offset()] = append(names, found...), prefix+" "
		}
	}
	var out strings.Builder
	for i := range uint(len(script)) {
		out.WriteString(insertions[i])
		out.WriteByte(script[i])
	}
	slices.Sort(names)
	return out.String(), slices.Compact(names)
}

func expansions(parts []syntax.WordPart) (all []*syntax.ParamExp) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.ParamExp:
			all = append(all, part)
		case *syntax.DblQuoted:
			all = append(all, expansions(part.Parts)...)
		}
	}
	return all
}
