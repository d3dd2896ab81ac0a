package claw

deny contains {
	"id": "system.wipe",
	"reason": sprintf("`%s` would wipe %s.", [input.source, file_label]),
	"hint": "Name the files that you mean. If this is really wanted, the user must do it.",
} if {
	input.file.root == true
	input.file.place in {"home", "system"}
	wipes
	not in_container
}

deny contains {
	"id": "system.disk",
	"reason": sprintf("`%s` would overwrite a disk.", [input.source]),
	"hint": "Write to an image file. If this is really wanted, the user must do it.",
} if {
	input.action in {"write", "delete"}
	input.file.place == "system"
	regex.match(`^/dev/([hsv]d[a-z*]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|root$|k?mem$)`, input.file.path)
}

deny contains {
	"id": "system.disk",
	"reason": sprintf("`%s` would overwrite a disk.", [input.source]),
	"hint": "Write to an image file. If this is really wanted, the user must do it.",
} if {
	input.effects.format_disk
}

# One grant would cover every command run this way.
require_approval contains {
	"id": "system.privilege",
	"reason": sprintf("`%s` raises privilege.", [input.source]),
	"hint": "Do it as the ordinary user, or wait for approval.",
	"grantable": false,
} if {
	input.effects.privilege
	not in_container
}

require_approval contains {
	"id": "system.mount",
	"reason": sprintf("`%s` gives a container all of %s.", [input.source, input.file.path]),
	"hint": "Mount only the workspace.",
} if {
	input.file.purpose == "mount"
	input.file.root == true
	input.file.place in {"home", "system"}
}

require_approval contains {
	"id": "system.stop",
	"reason": sprintf("`%s` stops the machine, or all that runs on it.", [input.source]),
	"hint": "Stop only the processes that you started.",
} if {
	input.effects.stop_system
	not in_container
}

wipes if {
	input.action == "delete"
	input.file.recursive
}

wipes if {
	input.file.place == "system"
	input.file.purpose == "permissions"
	input.file.recursive
}
