package process

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// OwnGroup starts a process group, whose leader also ends if claw is killed.
func OwnGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Parent names the process that started claw. Its start time tells it from an
// earlier one with the same id.
func Parent() string {
	const startField = 19 // after the program's name, which may hold anything
	pid := strconv.Itoa(os.Getppid())
	stat, _ := os.ReadFile("/proc/" + pid + "/stat") // without it, the id must do
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > startField {
		return pid + "-" + fields[startField]
	}
	return pid
}
