// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// Writes one row for each process in the reader's pid namespace, with what /proc/N/stat would say.
#include "channels.h"
#include "details.h"
#include "process.h"
#include "resources.h"
#include "threads.h"
#include "usage.h"

#define NAME_MAX 64 // as in procfs, with the final NUL

// What an iterator's program returns. After AGAIN, the kernel looks the same pid up anew.
enum { NEXT, AGAIN };

// Row in iterator_linux.go mirrors this, and explains it.
struct row {
	__u64 start;
	struct spent spent;
	__u64 resident_pages;
	__u32 pid, ppid, session, group, threads;
	__u32 flags, state, status, exec_count;
	__u8 on_hangup, on_terminate, torn, long_name, directory_deleted, padding[7];
	__u64 name[2];
};

// The thread that is in the middle of an exec, if there is one.
static __always_inline struct task_struct *execing_thread(struct signal_struct *signal)
{
	struct signal_struct___before_5_17 *old = (void *)signal;
	if (bpf_core_field_exists(old->group_exit_task))
		return old->group_exit_task;
	return signal->group_exec_task;
}

static __always_inline struct kthread *kthread_of(struct task_struct *task)
{
	struct task_struct___before_5_17 *old = (void *)task;
	if (bpf_core_field_exists(task->worker_private))
		return task->worker_private;
	return (void *)BPF_CORE_READ(old, set_child_tid);
}

// Tells only which sort of action a signal has, and not the address of its handler.
static __always_inline __u8 action_of(void *handler)
{
	enum { DEFAULT, IGNORED, HANDLED };
	return !handler ? DEFAULT : handler == (void *)SIG_IGN ? IGNORED : HANDLED;
}

static __always_inline void describe(struct row *row, struct task_struct *leader, struct task_struct *parent, int has_loop)
{
	struct signal_struct *signal = leader->signal;
	struct mm_struct *mm = leader->mm;
	struct sighand_struct *sighand = leader->sighand;

	row->state = state_of(leader) | leader->exit_state;
	row->flags = leader->flags;
	row->start = start_of(leader);
	copy_name(row->name, leader);
	if (leader->exit_state)
		row->status = status_of(leader);
	if (sighand) {
		row->on_hangup = action_of(sighand->action[SIGHUP - 1].sa.sa_handler);
		row->on_terminate = action_of(sighand->action[SIGTERM - 1].sa.sa_handler);
	}
	if (row->flags & PF_KTHREAD) // any memory that it has is borrowed
		row->long_name = 1;
	else if (mm)
		row->resident_pages = resident_pages(mm);

	row->torn = !add_up(&row->spent, leader, has_loop);
	if (has_loop && row->torn)
		row->torn = !add_up(&row->spent, leader, 1) && !add_up(&row->spent, leader, 1);
	row->exec_count = leader->self_exec_id;
	struct inode *directory = leader->fs->pwd.dentry->d_inode; // a load through a null pointer gives 0
	row->directory_deleted = directory && !directory->i_nlink;

	row->ppid = pid_of(parent);
	row->session = number_of(signal->pids[PIDTYPE_SID]);
	row->group = number_of(signal->pids[PIDTYPE_PGID]);
	row->threads = signal->nr_threads;
	// Reaping takes all of the above apart. If there still is a pid, it had not begun.
	barrier();
	row->pid = row->threads ? pid_of(leader) : 0;
}

// A kernel thread's name can be longer than comm, and a worker's ends in the queue that it served last.
static __always_inline void write_long_name(struct seq_file *out, struct task_struct *task)
{
	char name[2 * NAME_MAX] = {};
	struct kthread *kthread = kthread_of(task);
	long size = 0;
	if (bpf_core_field_exists(kthread->full_name))
		size = bpf_probe_read_kernel_str(name, NAME_MAX, BPF_CORE_READ(kthread, full_name));
	if (size <= 0)
		size = bpf_probe_read_kernel_str(name, NAME_MAX, task->comm);

	struct worker *worker = BPF_CORE_READ(kthread, data);
	if (task->flags & PF_WQ_WORKER && size > 0 && size < NAME_MAX && BPF_CORE_READ(worker, pool) &&
	    bpf_probe_read_kernel_str(name + size, NAME_MAX, worker->desc) > 1)
		name[size - 1] = BPF_CORE_READ(worker, current_work) ? '+' : '-';
	name[NAME_MAX - 1] = 0;
	bpf_seq_write(out, name, NAME_MAX);
}

static __always_inline int write_row(struct bpf_iter__task *ctx, int has_loop)
{
	struct task_struct *task = ctx->task;
	if (!task)
		return NEXT;

	// The iterator visits every thread, and the leader speaks for them. But a thread that execs trades
	// places with its dead leader, so then either may be all that is seen of the process. Such a
	// thread gives the leader's row too: userspace can drop a second row, but not make up a missing one.
	struct signal_struct *signal = task->signal;
	int execing = execing_thread(signal) == task;
	barrier();
	struct task_struct *leader = task->group_leader;
	barrier();
	if (task != leader && !execing && !(task->exit_state && leader->signal == signal))
		return NEXT;

	preload_next(leader);
	struct row row = {};
	struct task_struct *parent = leader->real_parent;
	describe(&row, leader, parent, has_loop);
	barrier();
	if (leader->group_leader != leader || leader->real_parent != parent)
		return AGAIN;
	if (task != leader && !row.pid)
		return NEXT;

	bpf_seq_write(ctx->meta->seq, &row, sizeof(row));
	if (row.long_name)
		write_long_name(ctx->meta->seq, leader);
	return NEXT;
}

SEC("iter/task")
int census(struct bpf_iter__task *ctx)
{
	return write_row(ctx, 1);
}

// For kernels before 5.17, which have no bpf_loop.
SEC("iter/task")
int census_without_loop(struct bpf_iter__task *ctx)
{
	return write_row(ctx, 0);
}
