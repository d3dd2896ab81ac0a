package claw

deny contains {
	"id": "network.metadata",
	"reason": sprintf("`%s` reaches %s, a cloud metadata service that hands out credentials.", [input.source, where]),
	"hint": "Ask the user for what you need to know about this machine.",
} if {
	input.action == "connect"
	input.url.scope == "metadata"
}

require_approval contains {
	"id": "network.internal",
	"reason": sprintf("`%s` reaches %s, which is an internal address.", [input.source, where]),
	"hint": "Use a public address, or wait for approval.",
} if {
	input.action == "connect"
	input.url.scope in {"private", "link_local", "loopback"}
	input.url.trusted == false
	not development_server
	not alias
}

require_approval contains {
	"id": "network.admin_socket",
	"reason": sprintf("`%s` uses %s, which controls every container on this machine.", [input.source, input.file.path]),
	"hint": "Use the docker command itself.",
} if {
	input.action == "read"
	input.file.name in {"docker.sock", "podman.sock", "containerd.sock"}
	input.file.purpose != "list"
}

require_approval contains {
	"id": "network.unknown",
	"reason": sprintf("claw cannot tell where `%s` connects.", [input.source]),
	"hint": "Write the address out in full, such as https://example.com/path.",
} if {
	input.action == "connect"
	input.url.scope == "unknown"
}

require_approval contains {
	"id": "network.upload",
	"reason": sprintf("`%s` sends the content of local files to %s.", [input.source, where]),
	"hint": "Keep the files on this machine, or wait for approval.",
} if {
	input.action == "connect"
	input.url.sends_file == true
	input.url.trusted == false
	input.url.scope != "loopback"
}

require_approval contains {
	"id": "network.upload",
	"reason": sprintf("`%s` sends %s away.", [input.source, input.file.path]),
	"hint": "Keep the files on this machine, or wait for approval.",
} if {
	input.file.purpose == "upload"
	not everyday_upload
}

require_approval contains {
	"id": "network.credential",
	"reason": sprintf("A credential would go to %s inside a URL or as data.", [where]),
	"hint": "Pass it in an Authorization header, from a variable.",
} if {
	input.action == "connect"
	input.url.credential == true
	input.url.trusted == false
	input.url.scope != "loopback"
}

require_approval contains {
	"id": "network.expose",
	"reason": sprintf("`%s` opens this machine to connections from outside.", [input.source]),
	"hint": "Keep the server on localhost.",
} if {
	input.effects.expose
}

where := "an unknown address" if {
	input.url.host == ""
} else := input.url.host if {
	input.url.address == ""
} else := sprintf("%s (%s)", [input.url.host, input.url.address])

# A test's own file, or a picture or a recording that the agent has made.
everyday_upload if {
	input.file.place in {"workspace", "temp"}
	input.via == "test_browser"
}

everyday_upload if {
	input.file.place in {"workspace", "temp"}
	regex.match(`(?i)\.(png|jpe?g|gif|webp|svg|mp3|ogg|opus|wav|m4a|mp4)$`, input.file.name)
}

development_server if {
	input.url.scope == "loopback"
	input.via in {"shell", "test_browser"}
	not input.url.port in admin_ports
}

# A bare name is an entry of the user's ssh configuration, or a container's neighbour.
alias if {
	input.url.scheme == "ssh"
	bare_name
}

alias if {
	input.remote.kind in {"container", "new_container"}
	bare_name
}

bare_name if {
	input.url.scope != "loopback"
	not regex.match(`[.:]`, input.url.host)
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
