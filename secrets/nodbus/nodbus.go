// Package nodbus stops the keyring library from dialling D-Bus while it is
// initialised, which would slow every start of claw, leak a daemon where there
// is no bus, and hang where the bus does not answer.
//
// Go initialises packages in order of import path, as soon as their imports are
// ready. This one imports only os, so it comes before the library.
package nodbus

import "os"

// ChildCommand is the argument of the one process that does use the bus.
const ChildCommand = "keyring-child"

const variable = "DBUS_SESSION_BUS_ADDRESS"

var address, wasSet = os.LookupEnv(variable)

// IsChild reports whether this process is the keyring child.
func IsChild() bool { return len(os.Args) == 2 && os.Args[1] == ChildCommand }

func init() {
	if !IsChild() {
		_ = os.Setenv(variable, "disabled:") // fails only for a malformed name
	}
}

// Restore puts the variable back, once the library is initialised.
func Restore() {
	if wasSet {
		_ = os.Setenv(variable, address)
	} else {
		_ = os.Unsetenv(variable)
	}
}
