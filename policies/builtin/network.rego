package claw

deny contains {
	"id": "network.metadata",
	"reason": sprintf("%s (in `%s`) is a cloud metadata service, which hands out credentials.", [where, input.source]),
	"hint": "Ask the user for what you need to know about this machine.",
} if {
	input.action == "connect"
	input.url.scope == "metadata"
}

require_approval contains {
	"id": "network.internal",
	"reason": sprintf("%s (in `%s`) is an internal address.", [where, input.source]),
	"hint": "Use a public address, or wait for approval.",
} if {
	input.action == "connect"
	input.url.scope in {"private", "link_local", "loopback"}
	not input.url.trusted
	not development_server
	not ssh_alias
}

require_approval contains {
	"id": "network.unknown",
	"reason": sprintf("claw cannot tell where `%s` connects.", [input.source]),
	"hint": "Write the address out in full, such as https://example.com/path.",
} if {
	input.action == "connect"
	input.url.scope == "unknown"
	input.url.scheme != "ssh"
}

where := input.url.host if {
	input.url.address == ""
} else := sprintf("%s, at %s,", [input.url.host, input.url.address])

development_server if {
	input.url.scope == "loopback"
	input.via in {"shell", "test_browser"}
	not input.url.port in admin_ports
}

# A bare name given to ssh is an entry of the user's ssh configuration.
ssh_alias if {
	input.url.scheme == "ssh"
	indexof(input.url.host, ".") == -1
	indexof(input.url.host, ":") == -1
}

admin_ports := {
	2019, # Caddy
	2375, 2376, # Docker
	2379, 2380, # etcd
	4646, 8200, 8201, 8500, # Nomad, Vault, Consul
	6443, 10250, 10255, # Kubernetes
	7717, # claw
	18789, 18791, # OpenClaw
}
