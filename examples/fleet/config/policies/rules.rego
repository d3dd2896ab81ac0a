package claw

require_approval contains {
	"id": "team.production",
	"reason": sprintf("`%s` changes the production cluster.", [input.source]),
	"approvers": "sre",
	"approvals": 2,
} if {
	input.command.target.context == "production"
	input.command.subcommand in {"apply", "delete", "scale"}
}
