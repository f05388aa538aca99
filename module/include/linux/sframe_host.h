/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's answers to the patched kernel's header of this name, which says what they mean.
 */
#ifndef _LINUX_SFRAME_HOST_H
#define _LINUX_SFRAME_HOST_H

#include <linux/fs.h>
#include <linux/mm.h>

/* vdso.c.  These are for the current task's kind of vDSO. */
struct file *sframe_vdso_file(const struct vm_area_struct *vma);
bool sframe_is_vdso_file(const struct address_space *mapping);
const void *sframe_arch_vdso(unsigned long *base, size_t *size);

static inline struct file *sframe_file_of(const struct vm_area_struct *vma)
{
	return READ_ONCE(vma->vm_file) ?: sframe_vdso_file(vma);
}

/* The callers follow the result only once they know that the file was still mapped. */
static inline struct address_space *sframe_mapping_of(const struct file *file)
{
#ifdef SFRAME_FILES_CAN_VANISH
	struct address_space *mapping;

	return get_kernel_nofault(mapping, &file->f_mapping) ? NULL : mapping;
#else
	return READ_ONCE(file->f_mapping);
#endif
}

static inline bool sframe_is_mapped(struct address_space *mapping)
{
	return mapping_mapped(mapping) || sframe_is_vdso_file(mapping);
}

/* It begins the page for stepping out of line, and no other code has the flags of that. */
static inline bool sframe_is_uretprobe_trampoline(unsigned long pc)
{
	const vm_flags_t flags = VM_EXEC | VM_DONTCOPY | VM_IO;
	const struct vm_area_struct *vma;

	guard(rcu)();
	vma = PAGE_ALIGNED(pc) ? vma_lookup(current->mm, pc) : NULL;
	/* That mapping lasts as long as the process. */
	return vma && data_race(vma->vm_start == pc && !vma->vm_file &&
				(vma->vm_flags & flags) == flags);
}

#ifdef CONFIG_X86_64
/* x86-nmi.c */
struct sframe_arch_regs;
void sframe_arch_regs_in_nmi(struct sframe_arch_regs *regs);
#define sframe_arch_regs_in_nmi sframe_arch_regs_in_nmi
#endif

/* hooks.c */
int sframe_get_hooks(void);
void sframe_put_hooks(void);

#endif /* _LINUX_SFRAME_HOST_H */
