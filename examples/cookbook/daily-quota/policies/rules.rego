package claw

deny contains "Ten e-mails have been sent today. Wait until tomorrow." if {
	input.tool == "send_email"
	input.counts.today.send_email >= 10
}
