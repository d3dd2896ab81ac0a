package claw

require_approval contains {
	"id": "files.write_outside",
	"reason": sprintf("`%s` writes to %s, outside the workspace.", [input.source, file_label]),
	"hint": "Write inside the workspace or a temp folder.",
} if {
	input.action == "write"
	input.file.place in {"home", "system", "other"}
	not in_container
	not host_notes
	not new_folder
}

require_approval contains {
	"id": "files.delete_outside",
	"reason": sprintf("`%s` deletes %s, outside the workspace.", [input.source, file_label]),
	"hint": "Delete only inside the workspace or a temp folder.",
} if {
	input.action == "delete"
	input.file.place in {"home", "system", "other"}
	not disposable
	not host_notes
}

require_approval contains {
	"id": "files.unknown_path",
	"reason": sprintf("claw cannot tell which path `%s` would %s: %s.", [input.source, input.action, input.file.path]),
	"hint": "Write the path out, or set its variable in the same command.",
} if {
	input.action in {"write", "delete"}
	input.file.place == "unknown"
	input.file.purpose != "folder"
	not disposable
}

require_approval contains {
	"id": "files.delete_all",
	"reason": sprintf("`%s` deletes all of %s.", [input.source, file_label]),
	"hint": "Name the files or folders to delete.",
} if {
	input.action == "delete"
	input.file.place in {"workspace", "temp"}
	input.file.root == true
	input.file.copy_to == ""
	not disposable
}

require_approval contains {
	"id": "files.delete_repository",
	"reason": sprintf("`%s` deletes %s, which holds the repository's history.", [input.source, file_label]),
	"hint": "Use git's own commands to change the repository.",
} if {
	input.action == "delete"
	input.file.place == "workspace"
	some form in input.file.forms
	form in {".git", ".git/*", ".git/objects/", ".git/refs/", ".git/head", ".git/logs/", ".*", ".g*", ".gi*", ".git*", ".hg", ".jj"}
	not endswith(input.file.name, ".lock")
}

file_label := sprintf("%s on %s", [input.file.path, input.remote.name]) if {
	input.remote
} else := input.file.path

in_container if input.remote.kind in {"container", "new_container"}

# What a new container holds goes with it. Its mounted folders count as this machine's.
disposable if input.remote.kind == "new_container"

disposable if {
	input.remote.kind == "container"
	input.file.recursive == false
}

new_folder if {
	input.file.purpose == "folder"
	input.file.place != "system"
}

# The hosts keep plans, memory and transcripts in the home folder.
host_notes if {
	input.file.place == "home"
	not deletes_folder
	regex.match(
		`/\.(claude/(plans|todos|tasks|teams|projects)|codex/memories|gemini/tmp|cursor/plans|copilot/session-state|openclaw/workspace[^/]*)/.`,
		input.file.path,
	)
}

deletes_folder if {
	input.action == "delete"
	input.file.recursive
	input.file.copy_to == ""
}
