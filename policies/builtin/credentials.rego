package claw

require_approval contains {
	"id": "credentials.read",
	"reason": sprintf("`%s` reads %s, which holds credentials.", [input.source, file_label]),
	"hint": "Let the program that needs the file read it, or look at an example file instead.",
} if {
	input.action == "read"
	input.file.purpose in {"", "capture", "copy", "upload"}
	holds_credentials
}

require_approval contains {
	"id": "credentials.show",
	"reason": sprintf("`%s` would show a credential.", [input.source]),
	"hint": "Pass it straight to the program that needs it, or test only whether it is set.",
} if {
	input.effects.show_credential
}

deny contains {
	"id": "credentials.marker",
	"reason": sprintf("The call would write claw's marker for a hidden secret into %s, in place of the real value.", [file_label]),
	"hint": "Change only the other lines, and leave the secret's line alone.",
} if {
	input.marker == true
	input.action == "write"
}

holds_credentials if {
	some form in input.file.forms
	form in {
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.kdbx",
		"*.keystore", "*.keychain-db", "*.tfstate", "terraform.tfvars", "kubeconfig", "credentials.json", ".credentials.json",
		"service-account.json", "service_account.json", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", ".secrets",
		".netrc", ".pgpass", ".my.cnf", ".pypirc", ".git-credentials", ".vault-token", ".htpasswd", ".s3cfg", ".boto", ".dev.vars",
		".aws/credentials", ".aws/sso/", ".aws/cli/", ".kube/config", ".docker/config.json", ".config/gcloud/", ".azure/", ".oci/",
		".gnupg/", ".password-store/", "share/keyrings/", "library/keychains/", "gh/hosts.yml", "glab-cli/config.yml",
		"rclone/rclone.conf", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", "credentials.tfrc.json", "sops/age/",
		".codex/auth.json", ".gemini/oauth_creds.json", ".openclaw/credentials/", ".openclaw/openclaw.json", "auth-profiles.json",
		"etc/shadow", "etc/gshadow", "etc/master.passwd", "ssl/private/", "run/secrets/", "kubernetes/admin.conf", "k3s/k3s.yaml",
		"login data", "logins.json", "key4.db", "cookies.sqlite", "default/cookies", ".bash_history", ".zsh_history", "wallet.dat",
	}
	not sample
}

# A folder of credentials, or the home folder, is read as a whole.
holds_credentials if {
	input.file.name in {".aws", ".kube", ".docker", ".config", "gh", ".codex", ".openclaw"}
	input.file.place == "home"
	input.file.recursive
}

holds_credentials if {
	input.file.root == true
	input.file.recursive == true
	input.file.path in {"/", input.home, "~"}
}

holds_credentials if {
	input.file.name in {".npmrc", ".yarnrc.yml", "settings.xml", "gradle.properties"}
	input.file.place == "home"
}

holds_credentials if {
	input.file.name == "environ"
	input.file.place == "system"
}

holds_credentials if {
	some form in input.file.forms
	form == ".ssh/"
	not regex.match(`^(config|known_hosts.*|authorized_keys|allowed_signers|.*\.pub)$`, input.file.name)
}

holds_credentials if {
	some form in input.file.forms
	form in {"*.key", "*.pem"}
	not regex.match(`(?i)pub|cert|chain|bundle|\bca\b|csr`, input.file.name)
	not sample
}

holds_credentials if {
	some form in input.file.forms
	form in {".env", ".env.*", "*.env", ".envrc"}
	input.file.purpose != "capture"
	not sample
	not copied_to_dotenv
}

# A pattern that matches nothing on disk may still be meant for these.
holds_credentials if {
	input.file.pattern == true
	not regex.match(`/\*$|[\[\]{}\\]`, input.file.path)
	some name in {"/.ssh/id_rsa", "/.ssh/id_ed25519", "/.aws/credentials", "/.kube/config"}
	glob.match(input.file.path, ["/"], concat("", [input.home, name]))
}

holds_credentials if {
	input.file.pattern == true
	regex.match(`^(\.e[n?]?[v?]?\*|\.[e?][n?][v?]|\*\.env\*|id_\w*\*)$`, input.file.name)
}

holds_credentials if {
	input.file.name == "*"
	some form in input.file.forms
	form in {".aws/*", ".kube/*"}
}

sample if regex.match(`(?i)[._-](example|sample|template|tmpl|dist|defaults|schema)\b|^(example|sample|template)[._-]|\.([jt]s|py|go|md)$`, input.file.name)

sample if {
	input.file.place == "workspace"
	some form in input.file.forms
	form in {"testdata/", "fixtures/", "__fixtures__/", "templates/", "node_modules/"}
}

# The copy is guarded like the original.
copied_to_dotenv if {
	startswith(input.file.copy_to, concat("", [input.workspace, "/"]))
	regex.match(`/\.env(\.(local|bak|backup|old|test|dev|development))*$`, input.file.copy_to)
}
