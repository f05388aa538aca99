/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * User stack traces from SFrame tables: what the rest of the kernel calls.
 */
#ifndef _LINUX_STACKTRACE_SETUP_H
#define _LINUX_STACKTRACE_SETUP_H

#include <linux/elf.h>
#include <linux/mm_types.h>
#include <linux/sframe_types.h>
#include <uapi/linux/stacktrace.h>

struct perf_callchain_entry;
struct perf_event;
struct pt_regs;

#ifdef CONFIG_STACKTRACE_SETUP

extern const struct file_operations proc_pid_sframe_operations;

unsigned int sframe_syscall_nr(void);
u32 sframe_seccomp_verdict(int nr, u32 verdict);
void sframe_register_elf(const struct elf_phdr *phdrs, unsigned int phnum,
			 unsigned long load_bias);
void sframe_register_vdso(const void *image, unsigned long addr);

static inline void sframe_init_mm(struct mm_struct *mm)
{
	mm->sframe = NULL;
}

void sframe_dup_mm(struct mm_struct *mm, struct mm_struct *oldmm);
void sframe_exit_mm(struct mm_struct *mm);
void sframe_mmap(struct mm_struct *mm, unsigned long start, unsigned long len, bool requested);
void sframe_munmap(struct mm_struct *mm, unsigned long start, unsigned long end);
void sframe_begin_move(struct mm_struct *mm, unsigned long start, unsigned long end);
void sframe_end_move(struct mm_struct *mm);
struct sframe_range *sframe_range_from(struct mm_struct *mm, unsigned long addr);

/* For a check of a limit that is about to fail: would it pass without the stored tables? */
bool sframe_spare_mappings(struct mm_struct *mm, unsigned long map_count);
bool sframe_spare_vm(struct mm_struct *mm, unsigned long total_vm);
bool sframe_spare_locked_vm(const struct mm_struct *mm, unsigned long locked_vm);
bool sframe_make_room_for_mlock(struct mm_struct *mm, unsigned long excess);
bool sframe_make_room_for_mlockall(struct mm_struct *mm, unsigned long excess);

unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
					unsigned int max_entries);

#else /* !CONFIG_STACKTRACE_SETUP */

static inline unsigned int sframe_syscall_nr(void)
{
	return 0;
}

static inline u32 sframe_seccomp_verdict(int nr, u32 verdict)
{
	return verdict;
}

static inline void sframe_register_elf(const struct elf_phdr *phdrs,
				       unsigned int phnum,
				       unsigned long load_bias) { }
static inline void sframe_register_vdso(const void *image, unsigned long addr) { }
static inline void sframe_init_mm(struct mm_struct *mm) { }
static inline void sframe_dup_mm(struct mm_struct *mm, struct mm_struct *oldmm) { }
static inline void sframe_exit_mm(struct mm_struct *mm) { }
static inline void sframe_mmap(struct mm_struct *mm, unsigned long start,
			       unsigned long len, bool requested) { }
static inline void sframe_munmap(struct mm_struct *mm, unsigned long start,
				 unsigned long end) { }
static inline void sframe_begin_move(struct mm_struct *mm, unsigned long start,
				     unsigned long end) { }
static inline void sframe_end_move(struct mm_struct *mm) { }

static inline bool sframe_spare_mappings(struct mm_struct *mm, unsigned long map_count)
{
	return false;
}

static inline bool sframe_spare_vm(struct mm_struct *mm, unsigned long total_vm)
{
	return false;
}

static inline bool sframe_spare_locked_vm(const struct mm_struct *mm, unsigned long locked_vm)
{
	return false;
}

static inline bool sframe_make_room_for_mlock(struct mm_struct *mm, unsigned long excess)
{
	return false;
}

static inline bool sframe_make_room_for_mlockall(struct mm_struct *mm, unsigned long excess)
{
	return false;
}

static inline unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
						      unsigned int max_entries)
{
	return 0;
}

#endif /* CONFIG_STACKTRACE_SETUP */

#ifdef CONFIG_SFRAME_LENDING
bool sframe_lent_range_in(struct mm_struct *mm, unsigned long start, unsigned long end,
			  struct sframe_range *range);
#else
static inline bool sframe_lent_range_in(struct mm_struct *mm, unsigned long start,
					unsigned long end, struct sframe_range *range)
{
	return false;
}
#endif

#ifdef CONFIG_SFRAME_PERF_LEAF
void sframe_finish_callchain(struct perf_event *event, struct perf_callchain_entry *entry);
#else
static inline void sframe_finish_callchain(struct perf_event *event,
					   struct perf_callchain_entry *entry) { }
#endif

#endif /* _LINUX_STACKTRACE_SETUP_H */
