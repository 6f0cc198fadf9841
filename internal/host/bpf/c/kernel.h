// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// The kernel fields that the programs read. The loader finds each by name in the running kernel's
// BTF, so their order here means nothing, and a ___suffix marks another version's form of a type.
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

enum { BPF_MAP_TYPE_PERCPU_ARRAY = 6, BPF_MAP_TYPE_LRU_HASH = 9, BPF_MAP_TYPE_RINGBUF = 27 };
enum { BPF_ANY, BPF_NOEXIST };
enum { BPF_RB_AVAIL_DATA };
enum { BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP };
enum { PIDTYPE_TGID = 1, PIDTYPE_PGID, PIDTYPE_SID };
enum { MM_FILEPAGES, MM_ANONPAGES, MM_SWAPENTS, MM_SHMEMPAGES };

#define EEXIST 17
#define NSEC_PER_SEC 1000000000ULL
#define NSEC_PER_TICK (NSEC_PER_SEC / 100)
#define PF_WQ_WORKER 0x00000020
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000
#define TASK_INTERRUPTIBLE 0x0001
#define TASK_UNINTERRUPTIBLE 0x0002
#define EXIT_ZOMBIE 0x0020
#define TASK_REPORTED 0x007f
#define TASK_NOLOAD 0x0400
#define TASK_HELD 0x9000 // frozen, or waiting for a real-time kernel's spin lock
#define RLIMIT_NOFILE 7
#define MINORBITS 20
#define TTY_MAJOR 4
#define TTYAUX_MAJOR 5
#define PTY_SLAVE_MAJOR 136
#define PTY_MAJOR_COUNT 8
#define PIPEFS_MAGIC 0x50495045
#define SOCKFS_MAGIC 0x534F434B
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFREG 0100000
#define O_APPEND 02000
#define SEND_SHUTDOWN 2
#define SEND_SIG_PRIV 1
#define SIGHUP 1
#define SIGINT 2
#define SIGKILL 9
#define SIGTERM 15
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_UDP 17
#define TCP_ESTABLISHED 1
#define TCP_LISTEN 10
#define FMODE_READ 1
#define FMODE_WRITE 2
#define SIG_IGN 1
#define SIGNAL_GROUP_EXIT 0x00000004

// Its layout is fixed, so that it can be copied whole.
struct upid {
	int nr;
	void *ns;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct { int counter; } atomic_t;
typedef struct { __s64 counter; } atomic64_t;
typedef struct { __u32 val; } kuid_t;

struct list_head { struct list_head *next; };
struct pid { unsigned int level; struct upid numbers[2]; };
struct cred { kuid_t euid; };
struct sched_entity { __u64 sum_exec_runtime; };
struct task_io_accounting { __u64 read_bytes, write_bytes; };
struct rlimit { unsigned long rlim_cur; };
struct prev_cputime { __u64 utime, stime; };
struct linux_binprm { const char *filename; };
struct kthread { void *data; char *full_name; };
struct worker { void *current_work, *pool; char desc[24]; };

struct pipe_inode_info { unsigned int readers, writers; };
struct wait_queue_head { struct list_head head; };
struct socket_wq { struct wait_queue_head wait; };
struct in6_addr { __u8 bytes[16]; };
struct sock_common {
	unsigned short skc_family, skc_num, skc_dport;
	volatile unsigned char skc_state;
	__u32 skc_rcv_saddr;
	struct in6_addr skc_v6_rcv_saddr;
};
struct sock { struct sock_common __sk_common; __u8 sk_shutdown; __u16 sk_protocol; struct socket *sk_socket; struct socket_wq *sk_wq; };
struct sockaddr_un { char sun_path[108]; };
struct unix_address { int len; struct sockaddr_un name[0]; };
struct qstr { const unsigned char *name; };
struct dentry { struct dentry *d_parent; struct qstr d_name; struct inode *d_inode; };
struct vfsmount { struct dentry *mnt_root; };
struct mount { struct mount *mnt_parent; struct dentry *mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount *mnt; struct dentry *dentry; };
struct fs_struct { struct path pwd; };
struct unix_sock { struct unix_address *addr; struct sock *peer; struct path path; };
struct socket { short type; struct file *file; struct sock *sk; };
struct super_block { unsigned long s_magic; __u32 s_dev; };
struct file_lock_context { struct list_head flc_flock, flc_posix; };
struct file_lock_core { struct list_head flc_list; void *flc_owner; int flc_pid; struct file *flc_file; };
struct file_lock___before_6_9 { struct list_head fl_list; void *fl_owner; unsigned int fl_pid; struct file *fl_file; };
struct inode {
	unsigned short i_mode;
	unsigned int i_nlink, i_rdev;
	unsigned long i_ino;
	__s64 i_size;
	struct file_lock_context *i_flctx;
	struct super_block *i_sb;
	struct pipe_inode_info *i_pipe;
};
struct file { unsigned int f_mode, f_flags; __s64 f_pos; struct path f_path; struct inode *f_inode; void *private_data; };
struct fdtable { unsigned int max_fds; struct file **fd; unsigned long *open_fds, *close_on_exec; };
struct files_struct { struct fdtable *fdt; };

struct kernfs_node { const char *name; };
struct cgroup_subsys_state { struct cgroup *cgroup; struct cgroup_subsys_state *parent; };
struct cgroup { struct cgroup_subsys_state self; struct kernfs_node *kn; };
struct css_set { struct cgroup *dfl_cgrp; };

struct timespec64 { __s64 tv_sec; long tv_nsec; };
struct timens_offsets { struct timespec64 boottime; };
struct time_namespace { struct timens_offsets offsets; };
struct nsproxy { struct time_namespace *time_ns; };

struct kernel_siginfo { int si_code; };
struct sigaction { void *sa_handler; };
struct k_sigaction { struct sigaction sa; };
struct sighand_struct { struct k_sigaction action[64]; };

struct seqcount { unsigned int sequence; };
struct seqcount_spinlock { struct seqcount seqcount; };
typedef struct { struct seqcount_spinlock seqcount; } seqlock_t;

struct percpu_counter { __s64 count; };
struct mm_struct {
	unsigned long arg_start, arg_end, start_stack, total_vm;
	struct percpu_counter rss_stat[4];
};
struct mm_rss_stat { atomic64_t count[4]; };
struct mm_struct___before_6_2 { struct mm_rss_stat rss_stat; };

struct signal_struct {
	atomic_t live;
	int nr_threads, group_exit_code;
	unsigned int flags;
	struct list_head thread_head;
	struct task_struct *group_exec_task;
	struct pid *pids[4];
	struct mm_struct *oom_mm;
	struct rlimit rlim[16];
	// What the threads that have ended spent.
	seqlock_t stats_lock;
	__u64 utime, stime, sum_sched_runtime;
	unsigned long min_flt, maj_flt, cmin_flt, nvcsw, nivcsw;
	struct task_io_accounting ioac; // with that of reaped children
	struct prev_cputime prev_cputime;
};

// RHEL 9 has this form too.
struct signal_struct___before_5_17 { struct task_struct *group_exit_task; };

struct task_struct {
	unsigned int __state, flags;
	int exit_state, exit_code, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct list_head tasks, thread_node;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
	struct mm_struct *mm;
	struct nsproxy *nsproxy;
	const struct cred *cred, *real_cred;
	struct files_struct *files;
	struct fs_struct *fs;
	struct css_set *cgroups;
	void *worker_private;
	struct sched_entity se;
	__u64 utime, stime, start_boottime, self_exec_id;
	unsigned long min_flt, maj_flt, nvcsw, nivcsw;
	struct task_io_accounting ioac;
	struct prev_cputime prev_cputime;
	char comm[16];
};

struct task_struct___before_5_17 { int *set_child_tid; };
struct task_struct___before_5_14 { long state; };

struct bpf_iter_meta { struct seq_file *seq; };
struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	__u32 fd;
	struct file *file;
};

#pragma clang attribute pop

// The helpers that read kernel memory are only for programs under a GPL-compatible licence.
char licence[] SEC("license") = "Dual MIT/GPL";
