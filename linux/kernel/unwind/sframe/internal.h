/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the registry, its callers and those who start a walk share.
 */
#ifndef _SFRAME_INTERNAL_H
#define _SFRAME_INTERNAL_H

#include <linux/mm.h>
#include <linux/stacktrace_setup.h>

#define SFRAME_MAX_RANGES	65536

extern atomic64_t sframe_texts_epoch;
extern int sysctl_stacktrace_setup;
extern int sysctl_stacktrace_setup_unfiltered;

static inline bool sframe_enabled(void)
{
	return READ_ONCE(sysctl_stacktrace_setup);
}

/* These act on the current address space. */
int sframe_make_range(struct sframe_range *range, const struct stacktrace_sframe *desc);
int sframe_register(const struct sframe_range *range, u32 flags);
int sframe_register_stored(const struct sframe_range *range, bool again);
int sframe_unregister(unsigned long table_start);
int sframe_unregister_stored(unsigned long text_start, struct sframe_range *range);
int sframe_hold(const struct path *directory, const struct stacktrace_held *held);
struct file *sframe_get_held_file(unsigned long addr);

/* The inode whose pages a mapping of @file gets; on overlayfs, that of a layer. */
static inline struct inode *sframe_mapped_inode(const struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

/*
 * Does a private mapping of a file differ from the file by no more than what was
 * forced into it, such as breakpoints?  One that was ever writable is accounted.
 */
static inline bool sframe_was_never_writable(const struct vm_area_struct *vma)
{
	return vma->vm_file && !(vma->vm_flags & (VM_WRITE | VM_ACCOUNT | VM_NORESERVE));
}

#endif /* _SFRAME_INTERNAL_H */
