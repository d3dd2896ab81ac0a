package claw

require_approval contains {
	"id": "team.large_refund",
	"reason": "A refund over 100, or of the whole charge, needs approval.",
	"grantable": false,
} if {
	input.action == "call"
	input.tool == "create_refund"

	# Written as what is allowed, under not, so that a call with no amount is held too.
	not input.args.amount <= 100
}
