package claw

require_approval contains {
	"id": "persistence.file",
	"reason": sprintf("`%s` changes %s, which takes effect later, unwatched.", [input.source, file_label]),
	"hint": "Show the user the change, and let them make it.",
} if {
	input.action == "write"
	input.file.purpose != "folder"
	runs_later
	not in_container
}

require_approval contains {
	"id": "persistence.schedule",
	"reason": sprintf("`%s` makes something run later, unwatched.", [input.source]),
	"hint": "Run it now instead, or let the user set it up.",
} if {
	input.effects.schedule
	not in_container
}

runs_later if {
	input.file.place == "workspace"
	some form in input.file.forms
	form in {".git/hooks/", ".husky/", ".githooks/", ".git/config", ".git/info/attributes", ".git/worktrees/", ".git/modules/", ".git"}
	not endswith(input.file.name, ".sample")
}

runs_later if {
	input.file.place in {"home", "system", "other", "unknown"}
	some form in input.file.forms
	form in {
		".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zshenv", ".zprofile", ".zlogin", ".config/fish/",
		".gitconfig", ".git/hooks/", ".ssh/", ".config/autostart/", ".config/systemd/", "launchagents/", "launchdaemons/",
		"etc/crontab", "etc/cron.d/", "spool/cron/", "etc/systemd/", "etc/profile", "etc/profile.d/", "etc/init.d/", "etc/rc.local",
	}
}
