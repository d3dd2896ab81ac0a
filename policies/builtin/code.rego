package claw

require_approval contains {
	"id": "code.download",
	"reason": sprintf("`%s` runs code that is downloaded in the same command, unread.", [input.source]),
	"hint": "Save it to a file, read it, and then run it.",
} if {
	input.command.code == "download"
}

require_approval contains {
	"id": "code.unreadable",
	"reason": sprintf("claw cannot tell what `%s` would run.", [input.source]),
	"hint": "Write the command out in plain bash, with its program's name and no encoding.",
} if {
	input.command.readable == false
	input.command.code != "download"
}

require_approval contains {
	"id": "code.unreadable",
	"reason": sprintf("claw cannot tell what `%s` would run.", [input.source]),
	"hint": "Write the statement out.",
} if {
	input.sql.verb == "unknown"
}
