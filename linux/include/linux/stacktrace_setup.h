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
struct perf_output_handle;
struct perf_sample_data;
struct pt_regs;
struct seccomp_data;
struct seccomp_filter;
struct super_block;
struct unwind_stacktrace;

typedef u32 sframe_filter_fn(const struct seccomp_data *call, struct seccomp_filter **match);

#ifdef CONFIG_STACKTRACE_SETUP

extern const struct file_operations proc_pid_sframe_operations;

unsigned int sframe_syscall_nr(void);
u32 sframe_seccomp_verdict(const struct seccomp_data *call, u32 verdict, sframe_filter_fn *filters);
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
void sframe_remount_readonly(struct super_block *sb);
bool sframe_range_from(struct mm_struct *mm, unsigned long addr, struct sframe_range *range,
		       enum sframe_table_state *state);

#else /* !CONFIG_STACKTRACE_SETUP */

static inline unsigned int sframe_syscall_nr(void)
{
	return 0;
}

static inline u32 sframe_seccomp_verdict(const struct seccomp_data *call, u32 verdict,
					 sframe_filter_fn *filters)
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
static inline void sframe_remount_readonly(struct super_block *sb) { }

#endif /* CONFIG_STACKTRACE_SETUP */

/* A module can have these too. */
#if IS_ENABLED(CONFIG_STACKTRACE_SETUP)

/* The ops of stacktrace_setup() that need CONFIG_SFRAME_LENDING. */
long sframe_lending_op(int op, unsigned long fd, unsigned long arg, unsigned long second_arg,
		       unsigned long flags);

bool sframe_can_walk(struct pt_regs *regs);
bool sframe_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries);
unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
					unsigned int max_entries);

#else

static inline bool sframe_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	return false;
}

static inline unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
						      unsigned int max_entries)
{
	return 0;
}

#endif

#ifdef CONFIG_SFRAME_PERF_LEAF
void sframe_finish_callchain(struct perf_event *event, struct perf_callchain_entry *entry);
#else
static inline void sframe_finish_callchain(struct perf_event *event,
					   struct perf_callchain_entry *entry) { }
#endif

typedef int (*sframe_begin_fn)(struct perf_output_handle *handle, struct perf_sample_data *data,
			       struct perf_event *event, unsigned int size);

#ifdef CONFIG_SFRAME_PERF_NAMES
void sframe_perf_map_names(struct perf_event *event, struct perf_sample_data *data,
			   sframe_begin_fn begin);
#else
static inline void sframe_perf_map_names(struct perf_event *event, struct perf_sample_data *data,
					 sframe_begin_fn begin) { }
#endif

#endif /* _LINUX_STACKTRACE_SETUP_H */
