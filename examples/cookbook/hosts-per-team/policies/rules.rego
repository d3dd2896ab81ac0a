package claw

waive contains "network.internal" if {
	input.action == "connect"
	some team in input.groups
	input.url.host in data.teams[team].hosts
}
