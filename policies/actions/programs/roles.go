package programs

import "strings"

// A Role is what a program does with one argument. docs/programs.md lists them.
type Role string

// The roles that parsing itself must know.
const (
	Text Role = "text"
	// Maybe is an operand of a program without an entry.
	Maybe Role = "maybe"
	// These end the options: all that follows belongs to another command.
	Argv    Role = "argv"
	Words   Role = "words"
	Package Role = "package"
	Script  Role = "script"
	Module  Role = "module"
	// Env is NAME=VALUE. As an operand, it takes all such words in its place.
	Env Role = "env"
)

var roles = strings.Fields(`text maybe pattern variable
	read use list write folder delete permissions mode include revision worktree patch
	copy move link into transfer save dir mount
	url remote host port proxy resolve method header data upload recipient
	machine container image
	argv words package module shell keys script code env option
	sql sqlfile database dbfile context namespace kubeconfig`)

func (r Role) endsOptions() bool {
	return r == Argv || r == Words || r == Package || r == Script || r == Module
}
