package claw

allow if {
	input.action == "call"
	input.tool in {"Bash", "Read", "Grep", "Glob"}
}

allow if {
	input.action == "read"
	input.file.place == "workspace"
}

allow if input.command.program in {"cd", "ls", "cat", "head", "grep"}

allow if {
	input.command.program == "git"
	input.command.subcommand in {"status", "diff", "log"}
}

allow if {
	input.command.program == "go"
	input.command.subcommand == "test"
}
