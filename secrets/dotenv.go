package secrets

import (
	"fmt"
	"regexp"
	"strings"
)

// A Variable is one of a .env file's.
type Variable struct{ Name, Value string }

// ParseDotenv reads a .env file whose lines end in \n. It expands nothing, so a $
// in a password stays. Its errors quote no text.
func ParseDotenv(file, text string) (variables []Variable, err error) {
	const value = `(?:'([^']*)'|"((?:[^"\\]|\\(?s:.))*)"|((?:[^\s'"#].*?)?))`
	line := regexp.MustCompile(`\A[ \t]*(?:(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*` + value + `(?:[ \t]+#.*)?|#.*)?[ \t]*(?:\n|\z)`)
	escapes := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, "$")
	for rest := text; rest != ""; {
		found := line.FindStringSubmatch(rest)
		if found == nil {
			return nil, fmt.Errorf("%s:%d: this is not NAME=VALUE, or a quote is not closed; mend the line", file, 1+strings.Count(text[:len(text)-len(rest)], "\n"))
		}
		if rest = rest[len(found[0]):]; found[1] != "" {
			variables = append(variables, Variable{found[1], found[2] + escapes.Replace(found[3]) + found[4]})
		}
	}
	return variables, nil
}
