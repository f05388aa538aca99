// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The descriptor through which tables are lent, and its ops of stacktrace_setup(2).
 */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/rculist.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sysctl.h>

#include "generation.h"
#include "internal.h"
#include "lending.h"
#include "loans.h"

#define MAX_TABLE_SIZE	SZ_1G

DEFINE_STATIC_KEY_FALSE(sframe_lending);

/* Changed under lenders_mutex, and read under RCU. */
LIST_HEAD(sframe_lenders);
static DEFINE_MUTEX(lenders_mutex);

static int add_lender(struct sframe_lender *lender)
{
	guard(mutex)(&lenders_mutex);
	if (list_count_nodes(&sframe_lenders) == SFRAME_MAX_LENDERS)
		return -EBUSY;
	list_add_tail_rcu(&lender->node, &sframe_lenders);
	static_branch_inc(&sframe_lending);
	return 0;
}

static void remove_lender(struct sframe_lender *lender)
{
	scoped_guard(mutex, &lenders_mutex) {
		static_branch_dec(&sframe_lending);
		list_del_rcu(&lender->node);
	}
	sframe_forget_texts();
	synchronize_rcu();
}

static int lender_release(struct inode *inode, struct file *file)
{
	remove_lender(file->private_data);
	sframe_destroy_lender(file->private_data);
	return 0;
}

static ssize_t lender_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	struct sframe_lender *lender = file->private_data;
	u64 count;

	if (size < sizeof(count))
		return -EINVAL;
	count = atomic64_xchg(&lender->nr_lost, 0);
	if (!count)
		return -EAGAIN;
	return copy_to_user(buf, &count, sizeof(count)) ? -EFAULT : sizeof(count);
}

static __poll_t lender_poll(struct file *file, poll_table *wait)
{
	struct sframe_lender *lender = file->private_data;

	poll_wait(file, &lender->readers, wait);
	return atomic64_read(&lender->nr_lost) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void lender_show_fdinfo(struct seq_file *m, struct file *file)
{
	struct sframe_lender *lender = file->private_data;
	unsigned int nr_loans = 0, nr_tables = 0, bucket;
	struct sframe_loan *loan;
	size_t charge = 0;

	scoped_guard(rcu) {
		hash_for_each_rcu(lender->by_file, bucket, loan, hash_node) {
			nr_loans++;
			nr_tables += !!rcu_access_pointer(loan->table);
			charge += READ_ONCE(loan->charge);
		}
	}
	seq_printf(m, "loans:\t%u\ntables:\t%u\nbytes:\t%zu\n", nr_loans, nr_tables, charge);
}

static const struct file_operations lender_operations = {
	.release	= lender_release,
	.read		= lender_read,
	.poll		= lender_poll,
	.show_fdinfo	= lender_show_fdinfo,
	.llseek		= noop_llseek,
};

static int open_lender(void)
{
	struct sframe_lender *lender;
	int result;

	if (!perfmon_capable())
		return -EACCES;
	if (!sframe_enabled())
		return -EPERM;
	lender = sframe_make_lender();
	if (IS_ERR(lender))
		return PTR_ERR(lender);

	result = add_lender(lender);
	if (!result) {
		result = anon_inode_getfd("[sframe-lender]", &lender_operations, lender,
					  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (result >= 0)
			return result;
		remove_lender(lender);
	}
	sframe_destroy_lender(lender);
	return result;
}

static struct inode *mapped_inode(struct fd file)
{
	if (fd_empty(file))
		return ERR_PTR(-EBADF);
	if (!S_ISREG(file_inode(fd_file(file))->i_mode))
		return ERR_PTR(-EINVAL);
	return sframe_mapped_inode(fd_file(file));
}

static int begin_loan(struct sframe_lender *lender, int fd, u64 __user *uticket)
{
	CLASS(fd_raw, file)(fd);
	struct inode *inode = mapped_inode(file);
	u64 ticket = 0;
	int result;

	if (IS_ERR(inode))
		return PTR_ERR(inode);
	/* Without its ticket, a loan would only stand in the way of the next. */
	if (put_user(ticket, uticket))
		return -EFAULT;
	scoped_guard(mutex, &lender->mutex)
		result = sframe_begin_loan(lender, inode, &ticket);
	return result < 0 ? result : put_user(ticket, uticket) ?: result;
}

static int copy_segments(struct sframe_lent_table *table, const struct stacktrace_loan *desc)
{
	if (copy_from_user(table->segments, u64_to_user_ptr(desc->segments),
			   desc->nr_segments * sizeof(table->segments[0])))
		return -EFAULT;

	table->nr_segments = desc->nr_segments;
	for (unsigned int i = 0; i < table->nr_segments; i++) {
		const struct stacktrace_segment *segment = &table->segments[i];

		if (!segment->length || segment->length > MAX_LFS_FILESIZE ||
		    segment->offset > MAX_LFS_FILESIZE - segment->length)
			return -EINVAL;
		table->generations[i] = sframe_new_generation();
	}
	return 0;
}

static int copy_and_lend(struct sframe_lender *lender, struct inode *inode,
			 const struct stacktrace_loan *desc)
{
	struct sframe_lent_table *table;
	int err;

	table = kvmalloc(struct_size(table, bytes, desc->table_length),
			 GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	table->size = desc->table_length;

	err = copy_segments(table, desc);
	if (!err && copy_from_user(table->bytes, u64_to_user_ptr(desc->table_start), table->size))
		err = -EFAULT;
	if (!err && !sframe_open_resident(&table->resident, table->bytes, table->size))
		err = -EINVAL;
	err = err ?: sframe_fill_loan(lender, inode, desc->ticket, table);
	if (err)
		kvfree(table);
	return err;
}

static int lend_table(struct sframe_lender *lender, const struct stacktrace_loan *desc)
{
	CLASS(fd_raw, file)(desc->fd);
	struct inode *inode = mapped_inode(file);
	int err;

	if (IS_ERR(inode))
		return PTR_ERR(inode);
	if (!desc->nr_segments || desc->nr_segments > STACKTRACE_MAX_SEGMENTS)
		return -EINVAL;
	if (desc->table_length > MAX_TABLE_SIZE)
		return -EFBIG;

	guard(mutex)(&lender->mutex);
	err = sframe_reserve_room(lender, inode, desc->table_length);
	if (err)
		return err;
	err = copy_and_lend(lender, inode, desc);
	if (err)
		sframe_release_room(desc->table_length);
	return err;
}

/* Perform one of the ops that lend. */
long sframe_lending_op(int op, unsigned long fd, unsigned long arg, unsigned long second_arg,
		       unsigned long reserved)
{
	struct stacktrace_loan desc;

	BUILD_BUG_ON(sizeof(desc) != STACKTRACE_LOAN_SIZE_VER0);

	if (reserved)
		return -EINVAL;
	if (op == STACKTRACE_OPEN_LENDER)
		return fd || arg || second_arg ? -EINVAL : open_lender();

	CLASS(fd, lender)(fd);
	if (fd_empty(lender) || fd_file(lender)->f_op != &lender_operations)
		return -EBADF;
	if (op == STACKTRACE_BEGIN_LOAN)
		return begin_loan(fd_file(lender)->private_data, arg, (u64 __user *)second_arg);

	if (second_arg < STACKTRACE_LOAN_SIZE_VER0 || second_arg > PAGE_SIZE)
		return -EINVAL;
	return copy_struct_from_user(&desc, sizeof(desc), (void __user *)arg, second_arg) ?:
	       lend_table(fd_file(lender)->private_data, &desc);
}

#ifdef CONFIG_SYSCTL
static const struct ctl_table lending_sysctls[] = {
	{
		.procname	= "stacktrace_setup_lent_kb",
		.data		= &sysctl_stacktrace_setup_lent_kb,
		.maxlen		= sizeof(sysctl_stacktrace_setup_lent_kb),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
	},
};

static int __init sframe_lending_init(void)
{
	register_sysctl_init("kernel", lending_sysctls);
	return 0;
}
subsys_initcall(sframe_lending_init);
#endif
