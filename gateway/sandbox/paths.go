package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// System is what runtimes need to read. It leaves out most of /etc, and all of /proc
// that tells of a process.
var System = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /nix/store /dev/urandom /dev/random /dev/zero
	/etc/ld.so.cache /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/services /etc/protocols /etc/localtime /etc/timezone
	/etc/os-release /etc/mime.types /etc/fonts /etc/perl /etc/python3 /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/crypto-policies /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu`)

// Installation is what a program outside the system's folders needs beside it:
// never its whole prefix, and nothing of one that the person keeps their own files in.
func Installation(program, home string) (paths []string) {
	target, _ := filepath.EvalSymlinks(program) // a missing one fails when it is run
	for _, file := range slices.Compact([]string{program, target}) {
		if file == "" || strings.HasPrefix(file, "/usr/") {
			continue
		}
		prefix := filepath.Join(file, "../..")
		if paths = append(paths, file); filepath.Base(filepath.Dir(file)) == "bin" && prefix != home && prefix != filepath.Join(home, ".local") {
			for _, part := range []string{"bin", "lib", "lib64", "ssl/cacert.pem", "ssl/openssl.cnf", "pyvenv.cfg"} {
				paths = append(paths, filepath.Join(prefix, part))
			}
		}
	}
	return paths
}

// Holds reports whether any of paths is dir, or lies under it.
func Holds(dir string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/") })
}
