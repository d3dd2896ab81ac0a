// Package entry is the last step into the sandbox. claw starts itself under the
// name Name; this package's init then locks the process in and becomes the program.
// It imports almost nothing, so that it runs before the slow packages' inits.
//
//	claw-sandbox MEMORY FILTER PROGRAM ARGUMENT…
//
// FILTER is a seccomp program in hex. Descriptor 3 is a Landlock ruleset. On
// descriptor 4 it sends the filter's listener, or else why it failed.
package entry

// Name is the first argument that makes claw do this.
const Name = "claw-sandbox"
