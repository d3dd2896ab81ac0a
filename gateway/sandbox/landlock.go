//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// deviceRights are never given.
	deviceRights = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

func landlockVersion() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("%w: Landlock, of Linux 5.13 and later, is missing or switched off (%w)", ErrUnavailable, errno)
	}
	return int(version), nil //nolint:gosec // a small number
}

// A ruleset is the files that a program may use.
type ruleset struct {
	*os.File
	// known are the rights that this kernel can restrict.
	known uint64
}

func newRuleset(b Bounds) (*os.File, error) {
	version, err := landlockVersion()
	if err != nil {
		return nil, err
	}
	// Versions 2 and 3 each added one right; the filter stands in for the second.
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<(min(version, 3)-1) - 1}
	if version >= 6 {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0) //nolint:gosec // the call takes a pointer
	if errno != 0 {
		return nil, fmt.Errorf("%w: Landlock: %w", ErrUnavailable, errno)
	}
	r := ruleset{os.NewFile(fd, "ruleset"), attributes.Handled_access_fs}
	for rights, paths := range map[uint64][]string{readRights: around(b.Read, b.Hidden), r.known &^ deviceRights: b.Write} {
		for _, path := range paths {
			if err := r.allow(path, rights); err != nil {
				_ = r.Close()
				return nil, fmt.Errorf("%s cannot be opened to the sandbox: %w", path, err)
			}
		}
	}
	return r.File, nil
}

func (r ruleset) allow(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // what claw cannot reach stays closed
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.known, Parent_fd: int32(fd)}                                                                //nolint:gosec // a descriptor fits
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.Fd(), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 { //nolint:gosec // as above
		return errno
	}
	return nil
}

// around replaces each path that holds a hidden one with its other entries, since
// Landlock has no exceptions.
func around(paths, hidden []string) (open []string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err != nil || slices.Contains(hidden, target) {
			continue
		} else if !Holds(target, hidden...) {
			open = append(open, target)
			continue
		}
		entries, _ := os.ReadDir(path) // then none of it is open
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				open = append(open, around([]string{filepath.Join(path, entry.Name())}, hidden)...)
			}
		}
	}
	return open
}
