# Your own rules. claw turns each call into actions, and asks the rules about each.
# To see the facts that a rule can use:
#
#   claw policy eval --json --command 'git commit --no-verify -m wip'
#
# A rule is deny, require_approval, allow, waive (lifts another rule) or label.
package claw

deny contains {
	"id": "my.no_verify",
	"reason": "--no-verify skips this repository's checks.",
	"hint": "Mend what the checks report, then commit again.",
} if {
	input.command.program == "git"
	input.command.subcommand in {"commit", "push"}
	input.command.flags["no-verify"]
}
