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

struct sframe_reader {
	struct mm_struct	*mm;
	bool			locked;
	struct sframe_range	lent;
};

static const char * const state_names[] = {
	[SFRAME_TABLE_UNREAD]	= "unread",
	[SFRAME_TABLE_OK]	= "ok",
	[SFRAME_TABLE_BAD]	= "bad",
	[SFRAME_TABLE_LENT]	= "lent",
};

/* Lent tables are shown as the state of a range whose table is in the same file. */
static struct sframe_range *with_lent_state(struct sframe_reader *reader, struct sframe_range *own)
{
	struct vm_area_struct *vma = vma_lookup(reader->mm, own->text_start);

	if (!vma || !vma->vm_file || vma->vm_file->f_mapping != own->table_file ||
	    !sframe_lent_range_in(reader->mm, own->text_start, own->text_end, &reader->lent))
		return own;
	reader->lent = *own;
	reader->lent.state = SFRAME_TABLE_LENT;
	return &reader->lent;
}

/* Lent tables are shown in the gaps between the registered ranges too. */
static struct sframe_range *range_from(struct sframe_reader *reader, unsigned long addr)
{
	struct sframe_range *own = sframe_range_from(reader->mm, addr);
	unsigned long end = own ? own->text_start : ULONG_MAX;

	if (sframe_lent_range_in(reader->mm, addr, end, &reader->lent))
		return &reader->lent;
	return own ? with_lent_state(reader, own) : NULL;
}

static void *sframe_seq_start(struct seq_file *m, loff_t *pos)
{
	struct sframe_reader *reader = m->private;

	if (!reader->mm || !mmget_not_zero(reader->mm))
		return NULL;
	if (mmap_read_lock_killable(reader->mm)) {
		mmput(reader->mm);
		return ERR_PTR(-EINTR);
	}
	reader->locked = true;
	return range_from(reader, *pos);
}

static void sframe_seq_stop(struct seq_file *m, void *v)
{
	struct sframe_reader *reader = m->private;

	if (!reader->locked)
		return;
	reader->locked = false;
	mmap_read_unlock(reader->mm);
	mmput(reader->mm);
}

static void *sframe_seq_next(struct seq_file *m, void *v, loff_t *pos)
{
	struct sframe_reader *reader = m->private;
	const struct sframe_range *range = v;

	*pos = range->text_end;
	if (!mmap_lock_is_contended(reader->mm) && !need_resched())
		return range_from(reader, *pos);

	/* A seek goes through the whole list in one call. */
	sframe_seq_stop(m, v);
	cond_resched();
	return sframe_seq_start(m, pos);
}

static int sframe_seq_show(struct seq_file *m, void *v)
{
	struct sframe_reader *reader = m->private;
	const struct sframe_range *range = v;
	struct vm_area_struct *vma = vma_lookup(reader->mm, range->text_start);

	seq_printf(m, "%08lx-%08lx %08lx-%08lx %08lx %s",
		   range->text_start, range->text_end,
		   range->table_start, range->table_end,
		   range->bias, state_names[READ_ONCE(range->state)]);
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
	struct sframe_reader *reader;
	struct mm_struct *mm;

	reader = __seq_open_private(file, &sframe_seq_ops, sizeof(*reader));
	if (!reader)
		return -ENOMEM;

	mm = proc_mem_open(inode, PTRACE_MODE_READ);
	if (IS_ERR(mm)) {
		seq_release_private(inode, file);
		return PTR_ERR(mm);
	}
	reader->mm = mm;
	return 0;
}

static int proc_sframe_release(struct inode *inode, struct file *file)
{
	struct seq_file *m = file->private_data;
	struct sframe_reader *reader = m->private;

	if (reader->mm)
		mmdrop(reader->mm);
	return seq_release_private(inode, file);
}

const struct file_operations proc_pid_sframe_operations = {
	.open		= proc_sframe_open,
	.read		= seq_read,
	.llseek		= seq_lseek,
	.release	= proc_sframe_release,
};
