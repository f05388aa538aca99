// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The descriptor through which tables are lent, and its ops of stacktrace_setup(2).
 */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/sframe_host.h>
#include <linux/stacktrace_setup.h>

#include "../registered.h"
#include "loans.h"

static atomic_t nr_lenders;

static void close_lender(struct sframe_lender *lender)
{
	sframe_destroy_lender(lender);
	static_branch_dec(&sframe_lending);
	sframe_put_hooks();
	atomic_dec(&nr_lenders);
}

static int lender_release(struct inode *inode, struct file *file)
{
	close_lender(file->private_data);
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
	if (poll_requested_events(wait) & EPOLLPRI)
		poll_wait(file, &sframe_miss_readers, wait);
	return (atomic64_read(&lender->nr_lost) ? EPOLLIN | EPOLLRDNORM : 0) |
	       (sframe_has_misses(lender) ? EPOLLPRI : 0);
}

static void lender_show_fdinfo(struct seq_file *m, struct file *file)
{
	struct sframe_lender *lender = file->private_data;

	guard(spinlock)(&lender->lock);
	seq_printf(m, "loans:\t%u\ntables:\t%u\nbytes:\t%zu\npages:\t%u\n", lender->nr_loans,
		   lender->nr_tables, lender->size, READ_ONCE(lender->nr_pages));
}

static const struct file_operations lender_operations = {
	.owner		= THIS_MODULE,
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
	if (!READ_ONCE(sysctl_stacktrace_setup))
		return -EPERM;
	if (!atomic_add_unless(&nr_lenders, 1, SFRAME_MAX_LENDERS))
		return -EBUSY;
	result = sframe_get_hooks();
	lender = result ? ERR_PTR(result) : sframe_make_lender();
	if (IS_ERR(lender)) {
		sframe_put_hooks();
		atomic_dec(&nr_lenders);
		return PTR_ERR(lender);
	}

	static_branch_inc(&sframe_lending);
	result = anon_inode_getfd("[sframe-lender]", &lender_operations, lender,
				  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (result < 0)
		close_lender(lender);
	return result;
}

/* The inode whose pages a mapping of @file gets; on overlayfs, that of a layer. */
static struct inode *mapped_inode(const struct file *file)
{
	if (!file)
		return ERR_PTR(-EBADF);
	if (!S_ISREG(file_inode(file)->i_mode))
		return ERR_PTR(-EINVAL);
	return d_real_inode(file->f_path.dentry);
}

static int begin_loan(struct sframe_lender *lender, int fd, u64 __user *uticket)
{
	struct file *file __free(fput) = fget_raw(fd);
	const struct sframe_file_text whole = { mapped_inode(file), 0, U64_MAX };
	u64 ticket = 0;
	int result;

	if (IS_ERR(whole.inode))
		return PTR_ERR(whole.inode);
	/* Without its ticket, a loan would only stand in the way of the next. */
	if (put_user(ticket, uticket))
		return -EFAULT;
	scoped_guard(mutex, &lender->mutex)
		result = sframe_needs_loan(lender, &whole) ? -EEXIST :
			 sframe_begin_loan(lender, &whole, NULL, &ticket);
	return result < 0 ? result : put_user(ticket, uticket) ?: result;
}

/* This takes the same rights as a link in /proc/PID/map_files. */
struct mm_struct *sframe_get_mm_of(pid_t pid, kuid_t *user)
{
	struct task_struct *task;
	struct mm_struct *mm;

	if (!checkpoint_restore_ns_capable(&init_user_ns))
		return ERR_PTR(-EPERM);
	task = find_get_task_by_vpid(pid);
	if (!task)
		return ERR_PTR(-ESRCH);

	*user = sframe_user_of(task);
	mm = mm_access(task, PTRACE_MODE_READ_FSCREDS);
	/* For that, CAP_PERFMON is enough. */
	if (!IS_ERR(mm) && !ptrace_may_access(task, PTRACE_MODE_READ_FSCREDS)) {
		mmput(mm);
		mm = ERR_PTR(-EACCES);
	}
	put_task_struct(task);
	return mm;
}

/*
 * That link leads to the file that the process has opened.  On overlayfs this can stand
 * for a copy by now, and FUSE can pass it through.  Return the one that is mapped instead.
 */
static struct file *get_mapped_file(struct mm_struct *mm, const struct stacktrace_mapping *desc,
				    struct sframe_file_text *text)
{
	struct file *file = ERR_PTR(-ENOENT);
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(mm))
		return ERR_PTR(-EINTR);
	vma = find_exact_vma(mm, desc->start, desc->end);
	if (vma && sframe_file_of(vma)) {
		file = get_file(sframe_file_of(vma));
		text->inode = file_inode(file);
		text->from = (u64)vma->vm_pgoff << PAGE_SHIFT;
		text->to = text->from + (vma->vm_end - vma->vm_start);
	}
	mmap_read_unlock(mm);
	return file;
}

/* The descriptor comes first: without it, a loan would only stand in the way of the next. */
static int open_and_begin(struct sframe_lender *lender, struct file *file,
			  const struct sframe_file_text *text, kuid_t user,
			  struct stacktrace_mapping *desc)
{
	CLASS(get_unused_fd, fd)(O_CLOEXEC);
	struct sframe_share *share = sframe_share_of(user);
	struct file *path;
	int result;

	if (IS_ERR(share) || fd < 0)
		return PTR_ERR_OR_ZERO(share) ?: fd;
	path = dentry_open(&file->f_path, O_PATH, current_cred());
	if (IS_ERR(path))
		return PTR_ERR(path);

	result = sframe_begin_loan(lender, text, share, &desc->ticket);
	if (result < 0) {
		fput(path);
		return result;
	}
	desc->fd = take_fd(fd);
	fd_install(desc->fd, path);
	return result;
}

static int begin_mapped_loan(struct sframe_lender *lender, struct stacktrace_mapping *desc)
{
	struct sframe_file_text text;
	struct mm_struct *mm;
	struct file *file;
	kuid_t user;
	int result;

	if (desc->flags & ~STACKTRACE_MAPPING_DRY_RUN)
		return -EINVAL;
	mm = sframe_get_mm_of(desc->pid, &user);
	if (IS_ERR(mm))
		return PTR_ERR(mm);
	file = get_mapped_file(mm, desc, &text);
	mmput(mm);
	if (IS_ERR(file))
		return PTR_ERR(file);

	desc->user = from_kuid_munged(current_user_ns(), user);
	scoped_guard(mutex, &lender->mutex) {
		result = S_ISREG(text.inode->i_mode) ? sframe_needs_loan(lender, &text) : -ENODEV;
		if (!result && !(desc->flags & STACKTRACE_MAPPING_DRY_RUN))
			result = open_and_begin(lender, file, &text, user, desc);
	}
	fput(file);
	return result;
}

static int fill_copy(struct sframe_copy *copy, const struct stacktrace_loan *desc)
{
	if (copy_from_user(copy->segments, u64_to_user_ptr(desc->segments),
			   copy->nr_segments * sizeof(*copy->segments)))
		return -EFAULT;
	for (unsigned int i = 0; i < copy->nr_segments; i++) {
		const struct stacktrace_segment *segment = &copy->segments[i];

		if (!segment->length || segment->length > MAX_LFS_FILESIZE ||
		    segment->offset > MAX_LFS_FILESIZE - segment->length)
			return -EINVAL;
	}
	return sframe_fill_copy(copy, u64_to_user_ptr(desc->table_start));
}

static int lend_table(struct sframe_lender *lender, const struct stacktrace_loan *desc,
		      bool may_replace)
{
	struct file *file __free(fput) = fget_raw(desc->fd);
	struct sframe_charge charge = { .size = desc->table_length };
	struct inode *inode = mapped_inode(file);
	struct sframe_copy *copy;
	int err;

	if (IS_ERR(inode))
		return PTR_ERR(inode);
	if (!desc->nr_segments || desc->nr_segments > STACKTRACE_MAX_SEGMENTS)
		return -EINVAL;
	if (desc->table_length > SFRAME_MAX_COPY_SIZE)
		return -EFBIG;

	guard(mutex)(&lender->mutex);
	err = sframe_charge_table(lender, inode, desc->ticket, &charge);
	if (err)
		return err;
	copy = sframe_alloc_copy(desc->table_length, desc->nr_segments, GFP_KERNEL_ACCOUNT);
	err = copy ? fill_copy(copy, desc) : -ENOMEM;
	err = err ?: sframe_fill_loan(lender, inode, desc->ticket, copy, &charge, may_replace);
	if (err) {
		sframe_put_copy(copy);
		sframe_uncharge(&charge);
	}
	return err;
}

static int lend_op(struct sframe_lender *lender, const void __user *udesc, size_t size,
		   unsigned long flags)
{
	struct stacktrace_loan desc;

	return sframe_read_desc(&desc, sizeof(desc), udesc, size) ?:
	       lend_table(lender, &desc, flags & STACKTRACE_LOAN_REPLACE);
}

static int begin_mapped_op(struct sframe_lender *lender, void __user *udesc, size_t size)
{
	struct stacktrace_mapping desc;
	int result;

	result = sframe_read_desc(&desc, sizeof(desc), udesc, size);
	if (result)
		return result;

	/* Find out that the results cannot be written before there are any. */
	desc.fd = -1;
	if (copy_to_user(udesc, &desc, sizeof(desc)))
		return -EFAULT;
	result = begin_mapped_loan(lender, &desc);
	return copy_to_user(udesc, &desc, sizeof(desc)) ? -EFAULT : result;
}

/* Perform one of the ops that lend. */
long sframe_lending_op(int op, unsigned long fd, unsigned long arg, unsigned long second_arg,
		       unsigned long flags)
{
	const unsigned long known = op == STACKTRACE_LEND_SFRAME ? STACKTRACE_LOAN_REPLACE :
				    op == STACKTRACE_READ_MISSES ? STACKTRACE_MISSES_OF_NAMES : 0;
	struct sframe_lender *lender;

	if (flags & ~known)
		return -EINVAL;
	if (op == STACKTRACE_OPEN_LENDER)
		return fd || arg || second_arg ? -EINVAL : open_lender();

	CLASS(fd, file)(fd);
	if (fd_empty(file) || fd_file(file)->f_op != &lender_operations)
		return -EBADF;
	lender = fd_file(file)->private_data;
	if (op == STACKTRACE_BEGIN_LOAN)
		return begin_loan(lender, arg, (u64 __user *)second_arg);
	if (op == STACKTRACE_BEGIN_MAPPED_LOAN)
		return begin_mapped_op(lender, (void __user *)arg, second_arg);
	if (op == STACKTRACE_READ_MISSES)
		return sframe_read_misses(lender, (void __user *)arg, second_arg, flags);
	if (op == STACKTRACE_LEND_CODE)
		return sframe_lend_code(lender, (const void __user *)arg, second_arg);
	if (op == STACKTRACE_LEND_RUNTIME)
		return sframe_lend_runtime(lender, (const void __user *)arg, second_arg);
	return lend_op(lender, (const void __user *)arg, second_arg, flags);
}
