package claw

deny contains {
	"id": "health.billing",
	"reason": sprintf("%s must not be probed: every request pages someone.", [input.url.host]),
	"hint": "Check status.corp.internal instead.",
} if {
	input.action == "connect"
	input.url.host == "billing.example.com"
}
