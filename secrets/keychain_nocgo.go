//go:build darwin && !cgo

package secrets

// LacksKeychain is true of a build for macOS without cgo.
const LacksKeychain = true
