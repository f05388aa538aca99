// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stacktrace_setup(2), and its sysctls.
 */
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/syscalls.h>
#include <linux/sysctl.h>
#include <linux/uaccess.h>
#include <asm/unistd.h>

#include "generated.h"
#include "internal.h"
#include "lending.h"
#include "ranges.h"

int sysctl_stacktrace_setup __read_mostly = 1;

/* The number to announce to a new program, or 0 for no announcement. */
unsigned int sframe_syscall_nr(void)
{
	return sframe_enabled() ? __NR_stacktrace_setup : 0;
}

static int register_checked(const struct stacktrace_sframe *desc)
{
	struct sframe_memory memory = { .budget = SFRAME_OPENING_BUDGET };
	enum sframe_status status;
	struct sframe_range range;
	struct sframe_table table;
	int err;

	err = sframe_make_range(&range, desc);
	if (err)
		return err;

	status = sframe_open_range(&table, &memory, &range);
	if (status != SFRAME_OK)
		return status == SFRAME_TABLE_FAULT ? -EFAULT : -EINVAL;

	range.state = SFRAME_TABLE_OK;
	return sframe_register(&range, 0);
}

/*
 * Leaves the header to the first walk, so that loading touches no table.
 * @last_stored is the table that the batch has last handed over, or 0.
 */
static int register_entry(const struct stacktrace_sframe *desc, u64 *last_stored)
{
	struct sframe_range range;
	int err = sframe_make_range(&range, desc);

	if (err)
		return err;
	/* Whoever restores a process from /proc/PID/sframe passes these lines too. */
	if (desc->table_start == STACKTRACE_HELD_TABLE && !desc->flags)
		return 0;
	if (desc->flags & STACKTRACE_SFRAME_GENERATED)
		sframe_mark_generated(&range);
	if (!(desc->flags & STACKTRACE_SFRAME_STORED))
		return sframe_register(&range, desc->flags);

	err = sframe_register_stored(&range, desc->table_start == *last_stored);
	if (!err)
		*last_stored = desc->table_start;
	return err;
}

static int unregister_entry(const struct stacktrace_sframe *desc,
			    struct stacktrace_sframe __user *udesc)
{
	struct sframe_range range;

	if (!(desc->flags & STACKTRACE_SFRAME_STORED))
		return sframe_unregister(desc->table_start);

	return sframe_unregister_stored(desc->text_start, &range) ?:
	       put_user(range.table_start, &udesc->table_start) ?:
	       put_user(range.table_end - range.table_start, &udesc->table_length);
}

static bool are_valid_flags(u32 flags)
{
	switch (flags) {
	case 0:
	case STACKTRACE_SFRAME_STORED:
	case STACKTRACE_SFRAME_GENERATED:
	case STACKTRACE_SFRAME_GENERATED | STACKTRACE_SFRAME_EXTENDS:
		return true;
	default:
		return false;
	}
}

/* What the entries of a batch share.  @last_stored is as for register_entry(). */
struct batch {
	int			op;
	size_t			entry_size;
	u64			last_stored;
	const struct path	*directory;
};

static int run_held_entry(const struct batch *batch, const void __user *entry)
{
	struct stacktrace_held held __uninitialized;

	return copy_struct_from_user(&held, sizeof(held), entry, batch->entry_size) ?:
	       sframe_hold(batch->directory, &held);
}

static int run_entry(struct batch *batch, struct stacktrace_sframe __user *udesc)
{
	struct stacktrace_sframe desc;
	int err = copy_struct_from_user(&desc, sizeof(desc), udesc, batch->entry_size);

	if (err)
		return err;
	if (!are_valid_flags(desc.flags))
		return -EINVAL;
	if (batch->op == STACKTRACE_UNREGISTER_SFRAME_BATCH)
		return unregister_entry(&desc, udesc);
	return register_entry(&desc, &batch->last_stored);
}

/* Return how many entries failed, or an error if the array itself is at fault. */
static long run_batch(struct batch *batch, unsigned long array, unsigned long count)
{
	bool is_held = IS_ENABLED(CONFIG_SFRAME_PAGE_CACHE) && batch->directory;
	size_t size = batch->entry_size;
	size_t least = is_held ? STACKTRACE_HELD_SIZE_VER0 : STACKTRACE_SFRAME_SIZE_VER0;
	long failed = 0;

	BUILD_BUG_ON(sizeof(struct stacktrace_sframe) != STACKTRACE_SFRAME_SIZE_VER0);
	BUILD_BUG_ON(sizeof(struct stacktrace_held) != STACKTRACE_HELD_SIZE_VER0);

	if (!count || count > SFRAME_MAX_RANGES || size < least || size > PAGE_SIZE ||
	    !IS_ALIGNED(size, sizeof(u64)) || array + count * size < array)
		return -EINVAL;

	for (; count; count--, array += size) {
		void __user *entry = (void __user *)array;
		int result = is_held ? run_held_entry(batch, entry) : run_entry(batch, entry);

		/* The first version of each structure ends in its result. */
		if (put_user(result, (s32 __user *)(entry + least) - 1))
			return -EFAULT;
		if (result)
			failed++;

		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return failed;
}

static long hold_batch(struct batch *batch, unsigned long array, unsigned long count, int dirfd)
{
	CLASS(fd_raw, directory)(dirfd);

	if (fd_empty(directory))
		return -EBADF;
	if (!d_can_lookup(fd_file(directory)->f_path.dentry))
		return -ENOTDIR;
	batch->directory = &fd_file(directory)->f_path;
	return run_batch(batch, array, count);
}

SYSCALL_DEFINE5(stacktrace_setup, int, op, unsigned long, addr_start,
		unsigned long, addr_length, unsigned long, text_start,
		unsigned long, text_length)
{
	const struct stacktrace_sframe desc = {
		.table_start	= addr_start,
		.table_length	= addr_length,
		.text_start	= text_start,
		.text_length	= text_length,
	};
	struct batch batch = { .op = op, .entry_size = text_start };

	switch (op) {
	case STACKTRACE_REGISTER_SFRAME:
		return sframe_enabled() ? register_checked(&desc) : -EPERM;
	case STACKTRACE_UNREGISTER_SFRAME:
		return sframe_unregister(addr_start);
	case STACKTRACE_REGISTER_SFRAME_BATCH:
		if (!sframe_enabled())
			return -EPERM;
		fallthrough;
	case STACKTRACE_UNREGISTER_SFRAME_BATCH:
		return text_length ? -EINVAL : run_batch(&batch, addr_start, addr_length);
	case STACKTRACE_HOLD_SFRAME_BATCH:
		if (!IS_ENABLED(CONFIG_SFRAME_PAGE_CACHE))
			return -EOPNOTSUPP;
		return sframe_enabled() ? hold_batch(&batch, addr_start, addr_length, text_length) :
					  -EPERM;
	case STACKTRACE_OPEN_LENDER:
	case STACKTRACE_BEGIN_LOAN:
	case STACKTRACE_BEGIN_MAPPED_LOAN:
	case STACKTRACE_LEND_SFRAME:
		if (!IS_ENABLED(CONFIG_SFRAME_LENDING))
			return -EOPNOTSUPP;
		return sframe_lending_op(op, addr_start, addr_length, text_start, text_length);
	case STACKTRACE_AWAIT_WALK:
		if (addr_start || addr_length || text_start || text_length)
			return -EINVAL;
		return sframe_enabled() ? sframe_await_walk() : -EPERM;
	default:
		return -EINVAL;
	}
}

#ifdef CONFIG_SYSCTL
static const struct ctl_table sframe_sysctls[] = {
	{
		.procname	= "stacktrace_setup",
		.data		= &sysctl_stacktrace_setup,
		.maxlen		= sizeof(sysctl_stacktrace_setup),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
#ifdef CONFIG_SECCOMP_FILTER
	{
		.procname	= "stacktrace_setup_unfiltered",
		.data		= &sysctl_stacktrace_setup_unfiltered,
		.maxlen		= sizeof(sysctl_stacktrace_setup_unfiltered),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
#endif
};

static int __init sframe_sysctl_init(void)
{
	register_sysctl_init("kernel", sframe_sysctls);
	return 0;
}
subsys_initcall(sframe_sysctl_init);
#endif
