package claw

require_approval contains {
	"id": "mcp.changed",
	"reason": sprintf("The server %s has changed its definition of %s: %s", [input.server, input.tool, input.changed]),
	"hint": "Have the user review the change.",
	"grantable": false,
} if {
	input.action == "call"
	input.changed != ""
}
