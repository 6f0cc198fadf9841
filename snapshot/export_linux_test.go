package snapshot

// SetHook makes a procfs Reader call hook before each step of reading a process.
func SetHook(r *Reader, hook func(step string, pid int)) { r.backend.(*procfs).hook = hook }
