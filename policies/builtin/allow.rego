package claw

allow contains {
	"id": "builtin.allow",
	"reason": "No rule stops it.",
} if {
	input.action in {"run", "read", "write", "delete", "connect", "query", "send", "secret"}
}

allow contains {
	"id": "builtin.allow",
	"reason": "No rule stops it.",
} if {
	input.action == "call"
	true in {input.known, input.read_only, input.confined, input.host_asks}
}
