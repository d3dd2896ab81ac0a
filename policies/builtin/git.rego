package claw

require_approval contains {
	"id": "git.discard",
	"reason": sprintf("`%s` discards uncommitted work.", [input.source]),
	"hint": "Keep the work with git stash or a commit, or wait for approval.",
} if {
	input.effects.discard
}

require_approval contains {
	"id": "git.force_push",
	"reason": sprintf("`%s` overwrites history on %s.", [input.source, input.command.target.remote]),
	"hint": "Push new commits, or use --force-with-lease and name a branch other than the main one.",
} if {
	input.command.program == "git"
	input.command.subcommand == "push"
	not input.command.flags["dry-run"]
	overwrites
}

require_approval contains {
	"id": "git.delete_remote",
	"reason": sprintf("`%s` deletes branches or tags on %s.", [input.source, input.command.target.remote]),
	"hint": "Leave them for the user to delete.",
} if {
	input.command.program == "git"
	input.command.subcommand == "push"
	not input.command.flags["dry-run"]
	some flag in {"delete", "prune", "mirror"}
	input.command.flags[flag]
}

require_approval contains {
	"id": "git.rewrite",
	"reason": sprintf("`%s` rewrites the repository's history.", [input.source]),
	"hint": "Add a commit that makes the change.",
} if {
	input.effects.rewrite_history
}

overwrites if input.command.flags.force

overwrites if {
	input.command.flags["force-with-lease"]
	some branch in input.command.target.branches
	branch in {"main", "master", "trunk", "unknown", input.command.target.default_branch}
}
