// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * /proc/PID/sframe: a line for each range that has an SFrame table.
 *
 * The position is an address, so that a read resumes in the right place, and
 * in logarithmic time, whatever was registered in between.
 */
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/stacktrace_setup.h>

#include "internal.h"

struct sframe_listing {
	struct mm_struct	*mm;
	bool			locked;
	struct sframe_range	range;
	enum sframe_table_state	state;
};

static const char * const state_names[] = {
	[SFRAME_TABLE_UNREAD]	= "unread",
	[SFRAME_TABLE_OK]	= "ok",
	[SFRAME_TABLE_BAD]	= "bad",
	[SFRAME_TABLE_LENT]	= "lent",
};

static void *range_from(struct sframe_listing *listing, unsigned long addr)
{
	return sframe_range_from(listing->mm, addr, &listing->range, &listing->state) ?
	       &listing->range : NULL;
}

static void *sframe_seq_start(struct seq_file *m, loff_t *pos)
{
	struct sframe_listing *listing = m->private;

	if (!listing->mm || !mmget_not_zero(listing->mm))
		return NULL;
	if (mmap_read_lock_killable(listing->mm)) {
		mmput(listing->mm);
		return ERR_PTR(-EINTR);
	}
	listing->locked = true;
	return range_from(listing, *pos);
}

static void sframe_seq_stop(struct seq_file *m, void *v)
{
	struct sframe_listing *listing = m->private;

	if (!listing->locked)
		return;
	listing->locked = false;
	mmap_read_unlock(listing->mm);
	mmput(listing->mm);
}

static void *sframe_seq_next(struct seq_file *m, void *v, loff_t *pos)
{
	struct sframe_listing *listing = m->private;
	const struct sframe_range *range = v;

	*pos = range->text_end;
	if (!mmap_lock_is_contended(listing->mm) && !need_resched())
		return range_from(listing, *pos);

	/* A seek goes through the whole list in one call. */
	sframe_seq_stop(m, v);
	cond_resched();
	return sframe_seq_start(m, pos);
}

static int sframe_seq_show(struct seq_file *m, void *v)
{
	struct sframe_listing *listing = m->private;
	const struct sframe_range *range = v;
	struct vm_area_struct *vma = vma_lookup(listing->mm, range->text_start);

	seq_printf(m, "%08lx-%08lx %08lx-%08lx %08lx %s",
		   range->text_start, range->text_end,
		   range->table_start, range->table_end,
		   range->bias, state_names[listing->state]);
	if (vma && vma->vm_file) {
		seq_putc(m, ' ');
		seq_path(m, file_user_path(vma->vm_file), "\n");
	} else if (vma && vma->vm_ops && vma->vm_ops->name) {
		seq_printf(m, " %s", vma->vm_ops->name(vma) ?: "");
	}
	seq_putc(m, '\n');
	return 0;
}

static const struct seq_operations sframe_seq_ops = {
	.start	= sframe_seq_start,
	.next	= sframe_seq_next,
	.stop	= sframe_seq_stop,
	.show	= sframe_seq_show,
};

static int proc_sframe_open(struct inode *inode, struct file *file)
{
	struct sframe_listing *listing;
	struct mm_struct *mm;

	listing = __seq_open_private(file, &sframe_seq_ops, sizeof(*listing));
	if (!listing)
		return -ENOMEM;

	mm = proc_mem_open(inode, PTRACE_MODE_READ);
	if (IS_ERR(mm)) {
		seq_release_private(inode, file);
		return PTR_ERR(mm);
	}
	listing->mm = mm;
	return 0;
}

static int proc_sframe_release(struct inode *inode, struct file *file)
{
	struct seq_file *m = file->private_data;
	struct sframe_listing *listing = m->private;

	if (listing->mm)
		mmdrop(listing->mm);
	return seq_release_private(inode, file);
}

const struct file_operations proc_pid_sframe_operations = {
	.open		= proc_sframe_open,
	.read		= seq_read,
	.llseek		= seq_lseek,
	.release	= proc_sframe_release,
};
