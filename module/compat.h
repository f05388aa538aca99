/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Make every kernel look like the patched one: what older versions lack, and what no
 * version exports.  This comes before each of the module's files.
 */
#ifndef _DL_SFRAME_COMPAT_H
#define _DL_SFRAME_COMPAT_H

#include <linux/fsnotify_backend.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>
#include <linux/version.h>

#define IS_BEFORE(major, minor)	(KERNEL_VERSION(major, minor, 0) > LINUX_VERSION_CODE)

/*
 * What older versions lack.
 */

#ifndef kzalloc_obj
#define kzalloc_obj(object, gfp)	kzalloc(sizeof(object), gfp)
#endif

#ifndef VM_MAYBE_GUARD
#define VM_MAYBE_GUARD			0
#endif

#ifndef EMPTY_VMA_FLAGS
#define EMPTY_VMA_FLAGS			0
#endif

static inline bool sframe_is_user_task(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_USER_WORKER));
}

#define is_user_task			sframe_is_user_task

#if IS_BEFORE(6, 14)
static inline bool sframe_speculate(struct mm_struct *mm, unsigned int *seq)
{
	*seq = raw_read_seqcount(&mm->mm_lock_seq);
	return !(*seq & 1);
}

#define mmap_lock_speculate_try_begin		sframe_speculate
#define mmap_lock_speculate_retry(mm, seq)	read_seqcount_retry(&(mm)->mm_lock_seq, seq)

/* The file beneath one of overlayfs is freed at once, and not by way of RCU. */
#define SFRAME_FILES_CAN_VANISH
#endif

#if IS_BEFORE(6, 13)
/* It asks for a table that can be written, but writes to none. */
#define register_sysctl_sz(path, table, size)	register_sysctl_sz(path, (void *)(table), size)
#endif

#if IS_BEFORE(6, 17)
#define system_dfl_wq			system_unbound_wq
DEFINE_LOCK_GUARD_0(pagefault, pagefault_disable(), pagefault_enable())
#endif

/*
 * What is not exported.
 */

#define fsnotify_get_mark(mark)		refcount_inc(&(mark)->refcnt)

/* The caller has destroyed the marks.  Waiting for them lets the module be unloaded at once. */
static inline void sframe_destroy_group(struct fsnotify_group *group)
{
	fsnotify_wait_marks_destroyed();
	fsnotify_put_group(group);
}

#define fsnotify_destroy_group		sframe_destroy_group

/* rights.c, which knows only PTRACE_MODE_READ_FSCREDS. */
#define find_get_task_by_vpid		sframe_find_get_task
#define mm_access			sframe_mm_access
#define ptrace_may_access		sframe_may_access
struct task_struct *sframe_find_get_task(pid_t nr);
struct mm_struct *sframe_mm_access(struct task_struct *task, unsigned int mode);
bool sframe_may_access(struct task_struct *task, unsigned int mode);

#ifdef CONFIG_UNWIND_USER
#include <linux/unwind_user.h>
#undef unwind_user_at_function_start
#endif

#ifdef CONFIG_X86_64
#define unwind_user_word_size(regs)	(user_64bit_mode(regs) ? 8 : 4)

/* In a context switch, the next task's page tables go in before it is current. */
#define nmi_uaccess_okay()		(read_cr3_pa() == __pa(current->mm->pgd))
#else
#define unwind_user_word_size(regs)	(compat_user_mode(regs) ? 4 : 8)
#endif

/* Is a handler running for a uprobe on "push %rbp" or "endbr64"?  The task has hit one before. */
static inline bool sframe_probes_function_start(struct pt_regs *regs)
{
#if defined(CONFIG_X86_64) && defined(CONFIG_UPROBES)
	const struct arch_uprobe *probe = current->utask->auprobe;

	return probe && (probe->insn[0] == 0x55 || !memcmp(probe->insn, "\xf3\x0f\x1e\xfa", 4));
#else
	return false;
#endif
}

#define unwind_user_at_function_start	sframe_probes_function_start

#endif /* _DL_SFRAME_COMPAT_H */
