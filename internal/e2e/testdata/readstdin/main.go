// Command readstdin is the yardstick for a hook: a Go program that only reads stdin.
package main

import (
	"io"
	"os"
)

func main() { _, _ = io.ReadAll(os.Stdin) }
