/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the SFrame walker and its loans ask of the kernel that they are built into.  A module
 * builds them for any other by supplying another header of this name.
 */
#ifndef _LINUX_SFRAME_HOST_H
#define _LINUX_SFRAME_HOST_H

#include <linux/fs.h>
#include <linux/mm_types.h>
#include <linux/unwind_user.h>
#include <linux/uprobes.h>
#include <asm/tlb.h>

/* The file for which the table of @vma would be lent, or NULL. */
static inline struct file *sframe_file_of(const struct vm_area_struct *vma)
{
	return READ_ONCE(vma->vm_file);
}

/* Under RCU a file can be reused, but stays a file. */
static inline struct address_space *sframe_mapping_of(const struct file *file)
{
	return READ_ONCE(file->f_mapping);
}

static inline bool sframe_is_mapped(struct address_space *mapping)
{
	return mapping_mapped(mapping);
}

#ifdef CONFIG_UPROBES
static inline bool sframe_is_uretprobe_trampoline(unsigned long pc)
{
	return pc == uprobe_get_trampoline_vaddr();
}
#endif

/*
 * Around the life of each lender: have the tracers and mmap() call in, as here they always do.
 * Call the second even if the first has failed.
 */
static inline int sframe_get_hooks(void)
{
	return 0;
}

static inline void sframe_put_hooks(void)
{
}

#endif /* _LINUX_SFRAME_HOST_H */
