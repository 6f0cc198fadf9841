// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// Lets the reader choose the processes that an iterator writes about.
#pragma once

#include "process.h"

#define CHOSEN_BITS (1 << 16)

// One bit for each chosen pid, modulo its size. The reader drops the other pids that share a bit.
__u8 chosen[CHOSEN_BITS / 8];

// The pid of a task if it leads a chosen process, or else 0.
static __always_inline __u32 chosen_pid(struct task_struct *task)
{
	if (!task || task != task->group_leader)
		return 0;
	preload_next(task);
	__u32 pid = number_of(task->thread_pid), bit = pid % CHOSEN_BITS;
	return chosen[bit / 8] & 1 << bit % 8 ? pid : 0;
}
