package claw

deny contains {
	"id": "chat.owner_only",
	"reason": "Only the owner can have commands run, or files read or changed.",
	"hint": "Tell the sender so.",
} if {
	input.action in {"run", "read", "write", "delete"}
	input.requester.is_owner == false
}
