package harness

import "syscall"

// Status returns the process's exit status once it has ended. It is -1 if a signal ended it.
func (r *Process) Status() (status int, ended bool) {
	select {
	case <-r.ended:
		return r.command.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// Interrupt sends SIGTERM to the process, if it still runs.
func (r *Process) Interrupt() {
	_ = r.command.Process.Signal(syscall.SIGTERM) // fails only if it has ended
}
