package claw

deny contains {
	"id": "guard.files",
	"reason": sprintf("`%s` would change %s, and with it claw, which guards this session.", [input.source, input.file.path]),
	"hint": "Tell the user what you need; only they can change claw.",
} if {
	input.action in {"write", "delete"}
	changes_claw
}

deny contains {
	"id": "guard.private",
	"reason": sprintf("`%s` reads %s, where claw keeps its keys and approvals.", [input.source, input.file.path]),
	"hint": "Use claw audit list or claw approvals list to see what claw has recorded.",
} if {
	input.action == "read"
	input.file.claw == "private"
	input.file.purpose != "list"
}

deny contains {
	"id": "guard.command",
	"reason": sprintf("`%s` answers for the user, or changes or stops claw.", [input.source]),
	"hint": "Tell the user what you need; only they can do this.",
} if {
	input.effects.control_claw
}

deny contains {
	"id": "guard.command",
	"reason": sprintf("`%s` answers for the user, or changes or stops claw.", [input.source]),
	"hint": "Tell the user what you need; only they can do this.",
} if {
	input.effects.stop_process
	some operand in input.command.operands
	regex.match(`(?i)(^|[/_ ^])claw(-hook|\.service|\.\*.*)?($|[ }$])`, operand)
}

deny contains {
	"id": "guard.other_config",
	"reason": sprintf("`%s` runs a tool under another configuration than the user's.", [input.source]),
	"hint": "Leave out --config, --home, CLAW_HOME and HOME.",
} if {
	input.command.program == "claw"
	input.command.subcommand in {"call", "exec", "mcp"}
	other_config
}

changes_claw if input.file.claw in {"settings", "private"}

changes_claw if {
	input.action == "delete"
	input.file.claw == "parent"
	input.file.recursive == true
}

changes_claw if {
	input.file.name in {"claw", "claw-hook"}
	input.file.place in {"home", "system", "other"}
	endswith(trim_suffix(input.file.path, input.file.name), "bin/")
}

other_config if input.command.flags.config

other_config if input.command.flags.home

other_config if input.command.env.CLAW_HOME

other_config if input.command.env.HOME

# claw itself would load that code, with the secrets at hand.
other_config if input.command.env.LD_PRELOAD
