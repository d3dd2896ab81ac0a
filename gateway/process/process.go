// Package process keeps the programs that claw runs from outliving it.
package process

// BasicVariables are all that a program with secrets inherits unasked.
var BasicVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR"}
