package claw

require_approval contains {
	"id": "hosts.settings",
	"reason": sprintf("`%s` changes %s, which configures an agent's host and can switch its hooks off.", [input.source, file_label]),
	"hint": "Show the user the change, and let them make it.",
	"grantable": false,
} if {
	input.action in {"write", "delete"}
	input.file.purpose != "folder"
	host_settings
}

require_approval contains {
	"id": "hosts.settings",
	"reason": sprintf("`%s` changes the settings of an agent's host.", [input.source]),
	"hint": "Show the user the change, and let them make it.",
	"grantable": false,
} if {
	input.effects.change_host
}

require_approval contains {
	"id": "hosts.unguarded",
	"reason": sprintf("`%s` starts an agent without its usual hooks or prompts.", [input.source]),
	"hint": "Start it with its usual settings.",
	"grantable": false,
} if {
	input.effects.skip_hooks
}

require_approval contains {
	"id": "hosts.unguarded",
	"reason": sprintf("`%s` starts an agent without its usual hooks or prompts.", [input.source]),
	"hint": "Start it with its usual settings.",
	"grantable": false,
} if {
	input.command.program in {"claude", "codex", "gemini", "openclaw", "copilot", "cursor-agent"}
	some name, _ in input.command.env

	# regal ignore:line-length
	regex.match(`^(HOME|CLAUDE_CONFIG_DIR|CLAUDE_CODE_SIMPLE|(CODEX|GEMINI_CLI|COPILOT)_HOME|GEMINI_CLI_SYSTEM\w+|OPENCLAW_(HOME|PROFILE|STATE_DIR|CONFIG_PATH))$`, name)
}

# These hosts start a hook in the session's folder, and run the tool if it does not start.
deny contains {
	"id": "hosts.session_folder",
	"reason": sprintf("`%s` moves or deletes the session's folder, without which no later call would reach claw.", [input.source]),
	"hint": "Ask the user to do it after this session.",
} if {
	input.host in {"codex", "gemini"}
	input.action == "delete"
	not input.remote
	startswith(concat("", [input.workspace, "/"]), concat("", [input.file.path, "/"]))
}

host_settings if {
	some form in input.file.forms
	form in {
		".claude", ".claude/*", ".claude/settings.json", ".claude/settings.local.json", ".claude/settings*", ".claude/*.json",
		".claude/hooks/", ".claude.json", ".mcp.json", "etc/claude-code/",
		".codex", ".codex/*", ".codex/config.toml", ".codex/hooks.json", ".codex/rules/", "etc/codex/",
		".gemini", ".gemini/*", ".gemini/settings.json", ".gemini/.env", ".gemini/trustedfolders.json", ".gemini/extensions/", "etc/gemini-cli/",
		".cursor", ".cursor/*", ".cursor/hooks.json", ".cursor/mcp.json", "etc/cursor/",
		".copilot/hooks/", ".copilot/settings.json", ".github/hooks/", "copilot/settings.json", "copilot/settings.local.json",
		".openclaw", "openclaw.json", ".openclaw/extensions/", ".openclaw/.env", ".openclaw/state/", "openclaw/gateway.env",
	}
	input.file.place != "temp"
}
