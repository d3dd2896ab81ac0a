package shell

import (
	"slices"
	"strings"

	"claw/policies/actions/collect"
	"claw/policies/actions/unknown"
	"claw/policies/call"
)

// broadTests are the parts of a find expression that leave it matching nearly all.
var broadTests = strings.Fields("-type -mindepth -maxdepth -depth -xdev -mount -print -print0 -delete -not -o -a -ls")

// find follows find, whose expression no table of options can describe.
func (r *run) find() string {
	args := r.argv[1:]
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-E", "-x", "-s"}, args[0]) {
		args = args[1:]
	}
	count := slices.IndexFunc(append(slices.Clone(args), "-"), func(arg string) bool { return arg == "(" || arg == "!" || strings.HasPrefix(arg, "-") })
	roots, expression := args[:count], args[count:]
	if count == 0 {
		roots = []string{"."}
	}
	var commands [][]string
	var tests []string
	for i := 0; i < len(expression); i++ {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, expression[i]) {
			tests = append(tests, expression[i])
			continue
		}
		start := i + 1
		for i++; i < len(expression) && expression[i] != ";" && (expression[i] != "+" || expression[i-1] != "{}"); {
			i++
		}
		commands, tests = append(commands, expression[start:i]), append(tests, "-exec")
	}
	var matches []string
	for _, root := range roots {
		r.found.File(r.here(), root, collect.Access{Kind: call.KindRead, Purpose: call.PurposeList, Recursive: true})
		if r.spend(16 * len(tests)) {
			matches = append(matches, matchesOf(strings.TrimSuffix(root, "/"), tests)...)
		}
	}
	return r.findActions(matches, tests, commands)
}

func (r *run) findActions(matches, tests []string, commands [][]string) string {
	for i, test := range tests {
		if (strings.HasPrefix(test, "-fprint") || test == "-fls") && i+1 < len(tests) {
			r.found.File(r.here(), tests[i+1], accesses["write"])
		}
	}
	var out strings.Builder
	deletes := slices.Contains(tests, "-delete")
	for _, match := range matches {
		if deletes {
			r.found.File(r.here(), match, collect.Access{Kind: call.KindDelete, Recursive: true})
		}
		for _, argv := range commands {
			r.collectOutput(&out, r.runOnTree(argv, match))
		}
		if commands == nil {
			out.WriteString(match + "\n")
		}
	}
	return out.String()
}

// runOnTree follows a command that is run on each file of a tree.
func (r *run) runOnTree(argv []string, match string) string {
	before := len(r.found.Actions)
	out := r.runWith(argv, "{}", match)
	for _, action := range r.found.Actions[before:] {
		if action.File != nil && action.File.Root {
			action.File.Recursive = true
		}
	}
	return out
}

// fd follows the command after fd --exec.
func (r *run) fd() string {
	argv, dirs := r.Rest, r.Values("list")
	if !slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, "{") }) {
		argv = append(slices.Clone(argv), "{}")
	}
	if dirs == nil {
		dirs = []string{"."}
	}
	var out strings.Builder
	for _, dir := range dirs {
		r.collectOutput(&out, r.runOnTree(argv, dir+"/"+unknown.Mark("name", unknown.Name)))
	}
	return out.String()
}

// matchesOf returns paths that stand for all that an expression acts on.
func matchesOf(root string, tests []string) (matches []string) {
	if at := slices.Index(tests, "-maxdepth"); at >= 0 && at+1 < len(tests) && tests[at+1] == "0" {
		return []string{root + "/"}
	}
	acts := func(test string) bool {
		return test == "-delete" || test == "-exec" || test == "-print" || test == "-print0"
	}
	hasAction, start, depth := slices.ContainsFunc(tests, acts), 0, 0
	// Each alternative has its own action, and only the tests before it count.
	for i, test := range append(slices.Clone(tests), "-o") {
		switch {
		case test == "(":
			depth++
		case test == ")":
			depth--
		case (test == "-o" || test == "-or") && (depth <= 0 || i == len(tests)):
			alternative := tests[start:i]
			if at := slices.IndexFunc(alternative, acts); at >= 0 {
				matches = append(matches, narrowed(root, alternative[:at])...)
			} else if !hasAction {
				matches = append(matches, narrowed(root, alternative)...)
			}
			start = i + 1
		}
	}
	return matches
}

// narrowed returns paths that stand for what passes some tests.
func narrowed(root string, tests []string) (matches []string) {
	anywhere, all := root+"/"+unknown.Mark("folder", unknown.Name)+"/", true
	for i, test := range tests {
		negated := i > 0 && (tests[i-1] == "!" || tests[i-1] == "-not")
		if !strings.HasPrefix(test, "-") || slices.Contains(broadTests, test) || negated || i+1 < len(tests) && tests[i+1] == "*" {
			continue
		}
		if all = false; i+1 < len(tests) && slices.Contains([]string{"-name", "-iname", "-path", "-ipath", "-wholename"}, test) {
			matches = append(matches, anywhere+strings.TrimPrefix(strings.TrimPrefix(tests[i+1], "*/"), "./"))
		}
	}
	switch {
	case all:
		return []string{root + "/*"}
	case matches == nil:
		return []string{root + "/" + unknown.Mark("name", unknown.Name)}
	}
	return matches
}

// runWith follows a command with each placeholder replaced.
func (r *run) runWith(argv []string, placeholder, item string) string {
	filled := make([]string, len(argv))
	for i, arg := range argv {
		if !r.spend(len(arg) + 16 + strings.Count(arg, placeholder)*len(item)) {
			return ""
		}
		filled[i] = strings.ReplaceAll(arg, placeholder, item)
	}
	return r.subshell(func() string { return r.command(filled, "") })
}

// xargs follows a command whose further arguments come from the input.
func (r *run) xargs() string {
	argv, input := r.Rest, r.stdin
	if r.inputs != nil || r.Has("arg-file") || input == "" {
		input = unknown.Mark("input", 0)
	}
	placeholder, _ := r.Flags["replace"].(string)
	if r.program == "parallel" {
		if at := slices.Index(argv, ":::"); at >= 0 {
			argv, input = argv[:at], strings.Join(argv[at+1:], "\n")
		}
		text := strings.Join(argv, " ")
		if !strings.Contains(text, "{}") {
			text += " {}"
		}
		argv, placeholder = []string{"sh", "-c", text}, "{}"
	}
	if placeholder == "" && r.Has("replace") {
		placeholder = "{}"
	}
	if placeholder == "" {
		items := strings.FieldsFunc(input, func(c rune) bool { return c <= ' ' || c == '"' || c == '\'' })
		r.spend(len(input) + 16*len(items))
		return r.nested(func() string { return r.command(slices.Concat(argv, items), "") })
	}
	var out strings.Builder
	for item := range strings.FieldsFuncSeq(input, func(c rune) bool { return c == '\n' || c == 0 }) {
		r.collectOutput(&out, r.runWith(argv, placeholder, item))
	}
	return out.String()
}
