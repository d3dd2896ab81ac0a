package claw

require_approval contains {
	"id": "data.destroy",
	"reason": sprintf("`%s` can destroy infrastructure or stored data.", [input.source]),
	"hint": "Show the user a plan or a dry run, and wait for approval.",
} if {
	input.effects.destroy
}

require_approval contains {
	"id": "data.destroy",
	"reason": sprintf("`%s` can destroy infrastructure or stored data.", [input.source]),
	"hint": "Show the user a plan or a dry run, and wait for approval.",
} if {
	input.url.method == "DELETE"
	input.url.scope != "loopback"
}

require_approval contains {
	"id": "data.sql",
	"reason": sprintf("`%s` would %s stored data wholesale.", [input.source, input.sql.verb]),
	"hint": "Limit it to the rows that you mean with WHERE, or wait for approval.",
} if {
	input.action == "query"
	wholesale
	not scratch_database
}

require_approval contains {
	"id": "data.publish",
	"reason": sprintf("`%s` publishes a package or a release.", [input.source]),
	"hint": "Try it with --dry-run, and leave publishing to the user.",
} if {
	input.effects.publish
}

wholesale if input.sql.verb == "truncate"

wholesale if {
	input.sql.verb == "drop"
	not input.sql.object in {"index", "view", "function", "procedure", "trigger"}
}

wholesale if {
	input.sql.verb in {"delete", "update"}
	input.sql.has_where == false
}

scratch_database if input.sql.database == ":memory:"

scratch_database if strings.any_prefix_match(input.sql.database, ["/tmp/", "/private/tmp/"])
