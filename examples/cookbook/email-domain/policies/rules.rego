package claw

deny contains {
	"id": "team.outside_mail",
	"reason": sprintf("%s is outside example.com.", [input.recipient.address]),
	"hint": "Draft the message and show it to the user.",
} if {
	input.action == "send"
	input.recipient.domain != "example.com"
}
