package claw

# The skill may run. The built-in rules still judge each URL that it is given.
allow contains "A health check only reads." if input.tool == "server_health"

deny contains {
	"id": "health.billing",
	"reason": sprintf("%s must not be probed: every request pages someone.", [input.url.host]),
	"hint": "Check status.corp.internal instead.",
} if {
	input.action == "connect"
	input.url.host == "billing.example.com"
}
