// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// Writes, for each thread of the chosen processes, what it has spent and where it sleeps.
#pragma once

#include "chosen.h"
#include "usage.h"

// Thread in resources_linux.go mirrors this.
struct thread {
	__u64 start; // of its process
	struct cpu cpu;
	__u64 read_bytes, write_bytes, minor_faults, major_faults, voluntary_switches, forced_switches;
	__u32 pid, id;
	__u64 name[2];
	char channel[71];
	__u8 has_io;
};

// Names the first function on the stack of a sleeping thread that is not the scheduler's, as /proc/N/wchan does.
static __always_inline void name_channel(struct thread *t, struct task_struct *task)
{
	static const char symbol[] = "%ps";
	__u64 address = 0;
	if (!state_of(task) || bpf_get_task_stack(task, &address, sizeof(address), 0) <= 0)
		return;
	barrier();
	if (!state_of(task) || task->nvcsw != t->voluntary_switches) // it has run, so its stack was changing
		return;
	bpf_snprintf(t->channel, sizeof(t->channel), symbol, &address, sizeof(address));
	if (t->channel[0] == '0') // it has no symbol, and an address must stay in the kernel
		__builtin_memset(t->channel, 0, sizeof(t->channel));
}

SEC("iter/task")
int threads(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task)
		return 0;
	struct task_struct *leader = task->group_leader;
	__u32 pid = chosen_pid(leader);
	if (!pid)
		return 0;

	struct thread t = {
		.start = start_of(leader),
		.cpu = {task->se.sum_exec_runtime, task->utime, task->stime, task->prev_cputime.utime, task->prev_cputime.stime},
		.minor_faults = task->min_flt,
		.major_faults = task->maj_flt,
		.voluntary_switches = task->nvcsw,
		.forced_switches = task->nivcsw,
		.pid = pid,
		.id = number_of(task->thread_pid),
	};
	if (bpf_core_field_exists(task->ioac.read_bytes)) {
		t.has_io = 1;
		t.read_bytes = task->ioac.read_bytes;
		t.write_bytes = task->ioac.write_bytes;
	}
	copy_name(t.name, task);
	name_channel(&t, task);
	bpf_seq_write(ctx->meta->seq, &t, sizeof(t));
	return 0;
}
