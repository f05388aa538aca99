// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stacktrace_setup(2), and its sysctls.
 */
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
	struct sframe_memory memory = { .budget = SFRAME_COST_READ };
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

static int run_entry(int op, struct stacktrace_sframe __user *udesc, size_t size,
		     u64 *last_stored)
{
	struct stacktrace_sframe desc;
	int err = copy_struct_from_user(&desc, sizeof(desc), udesc, size);

	if (err)
		return err;
	if (!are_valid_flags(desc.flags))
		return -EINVAL;
	if (op == STACKTRACE_UNREGISTER_SFRAME_BATCH)
		return unregister_entry(&desc, udesc);
	return register_entry(&desc, last_stored);
}

/* Return how many entries failed, or an error if the array itself is at fault. */
static long run_batch(int op, unsigned long array, unsigned long count,
		      unsigned long size, unsigned long reserved)
{
	u64 last_stored = 0;
	long failed = 0;

	BUILD_BUG_ON(sizeof(struct stacktrace_sframe) != STACKTRACE_SFRAME_SIZE_VER0);

	if (!count || count > SFRAME_MAX_RANGES || reserved ||
	    size < STACKTRACE_SFRAME_SIZE_VER0 || size > PAGE_SIZE ||
	    !IS_ALIGNED(size, sizeof(u64)) || array + count * size < array)
		return -EINVAL;

	for (; count; count--, array += size) {
		struct stacktrace_sframe __user *udesc = (void __user *)array;
		int result = run_entry(op, udesc, size, &last_stored);

		if (put_user(result, &udesc->result))
			return -EFAULT;
		if (result)
			failed++;

		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return failed;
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
		return run_batch(op, addr_start, addr_length, text_start, text_length);
	case STACKTRACE_OPEN_LENDER:
	case STACKTRACE_BEGIN_LOAN:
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
