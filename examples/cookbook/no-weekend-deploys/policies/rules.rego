package claw

deny contains "Nobody is on call at the weekend. Deploy on Monday." if {
	input.command.program == "shipit"
	input.command.subcommand == "deploy"
	input.command.flags.env == "production"
	input.time.weekday in {"Saturday", "Sunday"}
}
