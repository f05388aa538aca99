// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * /dev/sframe, in place of the system call and of /proc/PID/sframe.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/stacktrace_setup.h>
#include <uapi/linux/sframe_device.h>

#include "module.h"
#include "tables/region.h"

static long make_call(const struct sframe_call __user *ucall)
{
	struct sframe_call call;

	if (copy_from_user(&call, ucall, sizeof(call)))
		return -EFAULT;
	switch (call.op) {
	case STACKTRACE_OPEN_LENDER:
	case STACKTRACE_BEGIN_LOAN:
	case STACKTRACE_BEGIN_MAPPED_LOAN:
	case STACKTRACE_LEND_SFRAME:
	case STACKTRACE_READ_MISSES:
	case STACKTRACE_LEND_CODE:
	case STACKTRACE_LEND_RUNTIME:
		return sframe_lending_op(call.op, call.args[0], call.args[1], call.args[2],
					 call.args[3]);
	default:
		return -EINVAL;
	}
}

static int find_in_mm(struct mm_struct *mm, unsigned long from, struct sframe_range *range)
{
	VMA_ITERATOR(vmi, mm, from);
	const struct sframe_span within = { from, ULONG_MAX };
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	for_each_vma(vmi, vma) {
		if (sframe_find_lent_range(vma, &within, range))
			break;
		cond_resched();
	}
	mmap_read_unlock(mm);
	return vma ? 0 : -ENOENT;
}

static long find_lent(struct sframe_lent_text __user *utext)
{
	struct sframe_lent_text text;
	struct sframe_range range;
	struct task_struct *task;
	struct mm_struct *mm;
	int err;

	if (copy_from_user(&text, utext, sizeof(text)))
		return -EFAULT;
	if (text.flags)
		return -EINVAL;
	task = find_get_task_by_vpid(text.pid);
	if (!task)
		return -ESRCH;
	mm = mm_access(task, PTRACE_MODE_READ_FSCREDS);
	put_task_struct(task);
	if (IS_ERR(mm))
		return PTR_ERR(mm);

	err = find_in_mm(mm, text.start, &range);
	mmput(mm);
	return err ?: put_user(range.text_start, &utext->start) ?:
	       put_user(range.text_end, &utext->end);
}

static long device_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	if (request == SFRAME_IOC_CALL)
		return make_call((const void __user *)arg);
	return request == SFRAME_IOC_FIND_LENT ? find_lent((void __user *)arg) : -ENOTTY;
}

/* Like the system call, this is not for 32-bit programs. */
static const struct file_operations device_operations = {
	.owner		= THIS_MODULE,
	.unlocked_ioctl	= device_ioctl,
};

struct miscdevice sframe_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= SFRAME_DEVICE_NAME,
	.fops	= &device_operations,
	.mode	= 0666,
};
