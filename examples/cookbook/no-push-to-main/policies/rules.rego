package claw

deny contains {
	"id": "team.no_push_to_main",
	"reason": sprintf("`%s` pushes straight to the branch %s.", [input.source, branch]),
	"hint": "Push a named feature branch and open a pull request.",
} if {
	input.command.program == "git"
	input.command.subcommand == "push"

	# claw finds the branch also when the command names none. It is "unknown" outside a repository.
	some branch in input.command.target.branches
	branch in {"main", "master", "unknown"}
}
