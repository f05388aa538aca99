// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Held tables: files that the kernel keeps open for a process, which maps none of them.
 *
 * A mapping for each stored table would take half as long again as loading a small
 * library does, and would be copied at each fork().  Walks read a held table from the
 * page cache until it is pinned.  Its range has an address that is no user's.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/uaccess.h>

#include "decode.h"
#include "registry.h"

/* As the loader would open it.  Opening can wait, so no lock is held. */
static struct file *open_table(const struct path *directory, u64 uname)
{
	char name[NAME_MAX + 1] __uninitialized;
	long length = strncpy_from_user(name, u64_to_user_ptr(uname), sizeof(name));

	if (length < 0)
		return ERR_PTR(length);
	if (length == sizeof(name))
		return ERR_PTR(-ENAMETOOLONG);
	return file_open_root(directory, name,
			      O_RDONLY | O_LARGEFILE | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK, 0);
}

static int add_held(struct mm_struct *mm, struct sframe_entry *new)
{
	struct vm_area_struct *text;
	vm_flags_t flags;

	text = sframe_mapping_of(mm, new->range.text_start, new->range.text_end, &flags);
	if (!text)
		return -EFAULT;
	if (!(flags & VM_EXEC))
		return -EINVAL;
	sframe_note_origin(new, text);
	return sframe_add_range(mm, new, false);
}

static int hold_file(struct file *file, const struct stacktrace_held *held)
{
	struct inode *inode = sframe_mapped_inode(file);
	const struct stacktrace_sframe desc = {
		.table_start	= STACKTRACE_HELD_TABLE,
		.table_length	= i_size_read(inode),
		.text_start	= held->text_start,
		.text_length	= held->text_length,
		.bias		= held->table_place - STACKTRACE_HELD_TABLE,
	};
	struct sframe_entry new __uninitialized;
	struct mm_struct *mm = current->mm;
	int err;

	if (!S_ISREG(inode->i_mode) || desc.table_length > U32_MAX)
		return -EINVAL;
	err = sframe_make_range(&new.range, &desc);
	if (err)
		return err;
	new.range.table_file = inode->i_mapping;
	new.range.table_pos = 0;
	new.range.is_held = true;
	new.file = file;
	new.phase = SFRAME_LIVE;
	new.stored = true;
	new.presumed = false;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = add_held(mm, &new);
	mmap_write_unlock(mm);
	return err;
}

/* Register the table that @held names in @directory, for the current address space. */
int sframe_hold(const struct path *directory, const struct stacktrace_held *held)
{
	struct file *file = held->flags ? ERR_PTR(-EINVAL) : open_table(directory, held->name);
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);
	err = hold_file(file, held);
	fput(file);
	return err;
}
