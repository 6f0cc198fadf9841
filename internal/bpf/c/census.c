// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// Writes one row for each process in the reader's pid namespace, with what /proc/N/stat would say.
#include "process.h"

#define MAX_THREADS (1 << 22) // PID_MAX_LIMIT
#define NAME_MAX 64           // as in procfs, with the final NUL

// What an iterator's program returns. After AGAIN, the kernel looks the same pid up anew.
enum { NEXT, AGAIN };

struct spent {
	__u64 run_time, user_time, system_time;
	__u64 faults;
};

// Row in iterator_linux.go mirrors this, and explains it.
struct row {
	__u64 start;
	struct spent spent;
	__u64 shown_user_time, shown_system_time;
	__u64 resident_pages;
	__u32 pid, ppid, session, threads;
	__u32 flags, state, status;
	__u8 ignores_hangup, torn, long_name;
	__u64 name[2];
};

struct walk {
	void *head, *node;
	struct spent *spent;
};

// The verifier cannot follow a list node to its task, so these reads go through a helper.
static long add_thread(__u32 index, struct walk *w)
{
	struct list_head *node = w->node;
	w->node = BPF_CORE_READ(node, next);
	if (!w->node || w->node == w->head)
		return 1;
	struct task_struct *thread = w->node - bpf_core_field_offset(struct task_struct, thread_node);
	w->spent->run_time += BPF_CORE_READ(thread, se.sum_exec_runtime);
	w->spent->user_time += BPF_CORE_READ(thread, utime);
	w->spent->system_time += BPF_CORE_READ(thread, stime);
	w->spent->faults += BPF_CORE_READ(thread, min_flt) + BPF_CORE_READ(thread, maj_flt);
	return 0;
}

// Adds up the threads, ended and alive. Returns false if one ended meanwhile, and so may have been
// counted twice or not at all.
static __always_inline int add_up(struct spent *spent, struct task_struct *leader)
{
	struct signal_struct *signal = leader->signal;
	__u32 sequence = signal->stats_lock.seqcount.seqcount.sequence;
	barrier();
	*spent = (struct spent){signal->sum_sched_runtime, signal->utime, signal->stime, signal->min_flt + signal->maj_flt};
	if (signal->nr_threads > 1) {
		struct walk w = {&signal->thread_head, &signal->thread_head, spent};
		bpf_loop(MAX_THREADS, add_thread, &w, 0);
	} else {
		spent->run_time += leader->se.sum_exec_runtime;
		spent->user_time += leader->utime;
		spent->system_time += leader->stime;
		spent->faults += leader->min_flt + leader->maj_flt;
	}
	barrier();
	return sequence % 2 == 0 && sequence == signal->stats_lock.seqcount.seqcount.sequence;
}

// A counter is kept in batches, and can dip below zero.
static __always_inline __u64 pages(__s64 count)
{
	return count > 0 ? count : 0;
}

static __always_inline __u64 resident_pages(struct mm_struct *mm)
{
	struct mm_struct___before_6_2 *old = (void *)mm;
	if (bpf_core_field_exists(old->rss_stat.count)) {
		__s64 count[4]; // the verifier of those kernels cannot walk into this array
		bpf_probe_read_kernel(count, sizeof(count), old->rss_stat.count);
		return pages(count[MM_FILEPAGES]) + pages(count[MM_ANONPAGES]) + pages(count[MM_SHMEMPAGES]);
	}
	return pages(mm->rss_stat[MM_FILEPAGES].count) + pages(mm->rss_stat[MM_ANONPAGES].count) +
	       pages(mm->rss_stat[MM_SHMEMPAGES].count);
}

static __always_inline void describe(struct row *row, struct task_struct *leader, struct task_struct *parent)
{
	struct signal_struct *signal = leader->signal;
	struct mm_struct *mm = leader->mm;
	struct sighand_struct *sighand = leader->sighand;

	row->state = leader->__state | leader->exit_state;
	row->flags = leader->flags;
	row->start = start_of(leader);
	copy_name(row->name, leader);
	if (leader->exit_state)
		row->status = status_of(leader);
	if (sighand)
		row->ignores_hangup = sighand->action[0].sa.sa_handler == (void *)SIG_IGN;
	if (row->flags & PF_KTHREAD) // any memory that it has is borrowed
		row->long_name = 1;
	else if (mm)
		row->resident_pages = resident_pages(mm);

	row->torn = !add_up(&row->spent, leader) && !add_up(&row->spent, leader) && !add_up(&row->spent, leader);
	row->shown_user_time = signal->prev_cputime.utime;
	row->shown_system_time = signal->prev_cputime.stime;

	row->ppid = pid_of(parent);
	row->session = number_of(signal->pids[PIDTYPE_SID]);
	row->threads = signal->nr_threads;
	// Reaping takes all of the above apart. If there still is a pid, it had not begun.
	barrier();
	row->pid = row->threads ? pid_of(leader) : 0;
}

// A kernel thread's name can be longer than comm, and a worker's ends in the queue that it served last.
static __always_inline void write_long_name(struct seq_file *out, struct task_struct *task)
{
	char name[2 * NAME_MAX] = {};
	struct kthread *kthread = task->worker_private;
	long size = bpf_probe_read_kernel_str(name, NAME_MAX, BPF_CORE_READ(kthread, full_name));
	if (size <= 0)
		size = bpf_probe_read_kernel_str(name, NAME_MAX, task->comm);

	struct worker *worker = BPF_CORE_READ(kthread, data);
	if (task->flags & PF_WQ_WORKER && size > 0 && size < NAME_MAX && BPF_CORE_READ(worker, pool) &&
	    bpf_probe_read_kernel_str(name + size, NAME_MAX, worker->desc) > 1)
		name[size - 1] = BPF_CORE_READ(worker, current_work) ? '+' : '-';
	name[NAME_MAX - 1] = 0;
	bpf_seq_write(out, name, NAME_MAX);
}

SEC("iter/task")
int census(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task)
		return NEXT;

	// The iterator visits every thread, and the leader speaks for them. But a thread that execs trades
	// places with its dead leader, so then either may be all that is seen of the process. Such a
	// thread gives the leader's row too: userspace can drop a second row, but not make up a missing one.
	struct signal_struct *signal = task->signal;
	int execing = signal->group_exec_task == task;
	barrier();
	struct task_struct *leader = task->group_leader;
	barrier();
	if (task != leader && !execing && !(task->exit_state && leader->signal == signal))
		return NEXT;

	struct row row = {};
	struct task_struct *parent = leader->real_parent;
	describe(&row, leader, parent);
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
