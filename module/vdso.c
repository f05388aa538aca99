// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Let a table be lent for the vDSO, which has none in an unpatched kernel.
 *
 * A loan is for a file, so one with the vDSO's bytes stands in for it.  The kernel's own
 * image is not exported, and the bytes come from the first lender's mapping instead.
 */
#include <linux/sframe_host.h>
#include <linux/shmem_fs.h>

#include "module.h"

/**
 * struct vdso - the 64-bit vDSO; it never changes once it is published
 * @special: what its mappings have as their private data
 * @image:   see image_of_current()
 * @file:    has the same bytes
 * @size:    of @bytes
 * @bytes:   those of a mapping
 */
struct vdso {
	const void	*special;
	const void	*image;
	struct file	*file;
	size_t		size;
	u8		bytes[];
};

static struct vdso *the_vdso;

/* x86 has several, which share their private data. */
static const void *image_of_current(void)
{
#ifdef CONFIG_X86
	return READ_ONCE(current->mm->context.vdso_image);
#else
	return NULL;
#endif
}

static const struct vdso *get_vdso(void)
{
	/* Pairs with the release in sframe_copy_vdso(). */
	return smp_load_acquire(&the_vdso);
}

struct file *sframe_vdso_file(const struct vm_area_struct *vma)
{
	const struct vdso *vdso = get_vdso();

	return vdso && READ_ONCE(vma->vm_private_data) == vdso->special &&
	       image_of_current() == vdso->image ? vdso->file : NULL;
}

bool sframe_is_vdso_file(const struct address_space *mapping)
{
	const struct vdso *vdso = get_vdso();

	return vdso && mapping == vdso->file->f_mapping;
}

const void *sframe_arch_vdso(unsigned long *base, size_t *size)
{
	const struct vdso *vdso = get_vdso();

	*base = (unsigned long)READ_ONCE(current->mm->context.vdso);
	*size = vdso && image_of_current() == vdso->image ? vdso->size : 0;
	return vdso ? vdso->bytes : NULL;
}

/* Return the size of the task's vDSO, or 0 if it has none or has had it written to. */
static size_t find_own_vdso(unsigned long base, const void **special)
{
	struct vm_area_struct *vma;
	size_t size = 0;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, base);
	if (vma && vma->vm_start == base && !vma->vm_file && !vma->anon_vma && vma->vm_ops &&
	    vma->vm_ops->name && !strcmp(vma->vm_ops->name(vma) ?: "", "[vdso]")) {
		*special = vma->vm_private_data;
		size = vma->vm_end - base;
	}
	mmap_read_unlock(current->mm);
	return size;
}

static int make_file(struct vdso *vdso)
{
	loff_t pos = 0;

	vdso->file = shmem_kernel_file_setup("[vdso]", vdso->size, EMPTY_VMA_FLAGS);
	if (IS_ERR(vdso->file))
		return PTR_ERR(vdso->file);
	if (kernel_write(vdso->file, vdso->bytes, vdso->size, &pos) != vdso->size) {
		fput(vdso->file);
		return -ENOMEM;
	}
	inode_set_flags(file_inode(vdso->file), S_IMMUTABLE, S_IMMUTABLE);
	return 0;
}

/* One lender at a time may call this.  If it has no vDSO to give, the next is asked. */
int sframe_copy_vdso(void)
{
	const unsigned long base = (unsigned long)READ_ONCE(current->mm->context.vdso);
	struct vdso *vdso __free(kvfree) = NULL;
	const void *special;
	size_t size;
	int err;

	size = the_vdso ? 0 : find_own_vdso(base, &special);
	if (!size)
		return 0;
	vdso = kvmalloc(struct_size(vdso, bytes, size), GFP_KERNEL);
	if (!vdso)
		return -ENOMEM;
	*vdso = (struct vdso){ special, image_of_current(), .size = size };

	/* A debugger may set a breakpoint meanwhile. */
	if (copy_from_user(vdso->bytes, (const void __user *)base, size) ||
	    find_own_vdso(base, &special) != size)
		return 0;
	err = make_file(vdso);
	if (err)
		return err;

	/* Pairs with the acquire in get_vdso(). */
	smp_store_release(&the_vdso, no_free_ptr(vdso));
	return 0;
}

void sframe_free_vdso(void)
{
	if (the_vdso)
		fput(the_vdso->file);
	kvfree(the_vdso);
}
