// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// What procfs would say of a process to the one who loaded the program: the reader.
#pragma once

#include "kernel.h"

struct {
	void *pid_namespace;
	__u64 level;       // of that namespace; the host's is 0
	__u64 boot_offset; // of its time namespace, in nanoseconds
} reader;

// Each level of a pid is one number. The verifier allows no direct load at a variable offset.
static __always_inline struct upid upid_at(struct pid *pid, __u64 level)
{
	struct upid upid;
	level &= 63; // there are at most 33, and the verifier wants a bound
	bpf_probe_read_kernel(&upid, sizeof(upid), (void *)pid + bpf_core_field_offset(pid->numbers) + level * sizeof(upid));
	return upid;
}

// The loader runs this once, in its own context, before it attaches anything.
SEC("raw_tp")
int locate_reader(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	reader.level = BPF_CORE_READ(pid, level);
	reader.pid_namespace = upid_at(pid, reader.level).ns;
	if (bpf_core_type_exists(struct time_namespace)) {
		struct time_namespace *ns = BPF_CORE_READ(task, nsproxy, time_ns); // a read through NULL gives 0
		reader.boot_offset = BPF_CORE_READ(ns, offsets.boottime.tv_sec) * NSEC_PER_SEC + BPF_CORE_READ(ns, offsets.boottime.tv_nsec);
	}
	return 0;
}

// The number of a pid in the reader's namespace, or 0 if it has none there.
static __always_inline __u32 number_of(struct pid *pid)
{
	if (!pid || pid->level < reader.level)
		return 0;
	if (reader.level == 0)
		return pid->numbers[0].nr;
	// A direct load costs far less than a helper. The verifier allows it from Linux 6.5, where the array has no length.
	if (reader.level == 1 && bpf_core_field_exists(pid->numbers[1]))
		return pid->numbers[1].ns == reader.pid_namespace ? pid->numbers[1].nr : 0;
	struct upid upid = upid_at(pid, reader.level);
	return upid.ns == reader.pid_namespace ? upid.nr : 0;
}

// The pid of the process that a thread belongs to.
static __always_inline __u32 pid_of(struct task_struct *task)
{
	return number_of(task->signal->pids[PIDTYPE_TGID]);
}

// Most of a pass is spent waiting for memory. The next processes in the kernel's list usually have the next pids, so
// this starts to load them early. The value is not used. Only a leader is in that list.
static __always_inline void preload_next(struct task_struct *leader)
{
	asm volatile("" : : "r"(leader->tasks.next->next->next));
}

static __always_inline __u64 ticks(__u64 since_boot)
{
	return (since_boot + reader.boot_offset) / NSEC_PER_TICK;
}

// The start of a process in clock ticks. A thread that execs inherits it from the leader it replaces.
static __always_inline __u64 start_of(struct task_struct *leader)
{
	return ticks(leader->start_boottime);
}

// The status that wait gives for a process that has ended.
static __always_inline __u32 status_of(struct task_struct *leader)
{
	if (leader->signal->flags & SIGNAL_GROUP_EXIT)
		return leader->signal->group_exit_code;
	return leader->exit_code;
}

static __always_inline void copy_name(__u64 name[2], struct task_struct *task)
{
	__u64 *comm = (__u64 *)task->comm;
	name[0] = comm[0];
	name[1] = comm[1];
}
