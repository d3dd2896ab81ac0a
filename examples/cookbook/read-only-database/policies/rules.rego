package claw

deny contains {
	"id": "team.read_only",
	"reason": sprintf("Agents may only read the database, and this would %s.", [input.sql.verb]),
} if {
	input.action == "query"
	not input.sql.verb in {"select", "show", "explain"}
}
