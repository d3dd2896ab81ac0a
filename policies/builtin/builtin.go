// Package builtin holds the Rego pack that applies unless claw.yaml turns it off.
package builtin

import "embed"

// Files are the pack's modules, one for each family of rules.
//
//go:embed *.rego
var Files embed.FS
