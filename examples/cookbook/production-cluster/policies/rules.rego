package claw

deny contains {
	"id": "team.production",
	"reason": sprintf("Only the deployer agent may use the context %s.", [input.command.target.context]),
	"hint": "Pass --context staging.",
} if {
	input.command.program in {"kubectl", "helm"}
	input.command.target.context in {"production", "unknown"}
	input.agent != "deployer"
}
