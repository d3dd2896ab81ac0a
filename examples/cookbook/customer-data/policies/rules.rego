package claw

label contains "read_customers" if {
	input.action == "read"
	"customers/" in input.file.forms
}

deny contains {
	"id": "team.after_customer_data",
	"reason": "This session has read customer data, so it may not reach the public web.",
	"hint": "Start a new session for that.",
} if {
	input.url.scope == "public"
	"read_customers" in input.labels
}
