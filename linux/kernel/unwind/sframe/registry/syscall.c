// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stacktrace_setup(2).
 */
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>
#include <asm/unistd.h>

#include "../arch.h"
#include "registry.h"
#include "stored.h"

/* More than the reads of any header take of a walk's budget. */
#define HEADER_BUDGET	4096

/* The number to announce to a new program, or 0 for no announcement. */
unsigned int sframe_syscall_nr(void)
{
	return READ_ONCE(sysctl_stacktrace_setup) ? __NR_stacktrace_setup : 0;
}

static int register_checked(const struct stacktrace_sframe *desc)
{
	struct sframe_memory memory = { .budget = HEADER_BUDGET, .table.is_mapped = true };
	enum sframe_status status;
	struct sframe_table table;
	struct sframe_entry new;
	int err;

	err = sframe_make_entry(&new, desc, SFRAME_MAPPED);
	if (err)
		return err;

	status = sframe_open(&table, &memory, desc->table_start, desc->table_length);
	if (status != SFRAME_OK || table.abi != sframe_abi(SFRAME_ARCH_ABI))
		return status == SFRAME_TABLE_FAULT ? -EFAULT : -EINVAL;

	new.state = SFRAME_TABLE_OK;
	return sframe_register(&new);
}

/* A compiler may reuse a table's memory while another thread's walk still has its range. */
static int register_generated(struct sframe_entry *new, const struct stacktrace_sframe *desc)
{
	struct sframe_copy *copy;
	int err = -EFAULT;

	if (desc->table_length > SFRAME_MAX_COPY_SIZE)
		return -EFBIG;
	copy = sframe_alloc_copy(desc->table_length, 0, GFP_KERNEL_ACCOUNT);
	if (!copy)
		return -ENOMEM;
	if (!copy_from_user(copy->bytes, u64_to_user_ptr(desc->table_start), copy->size)) {
		new->copy = sframe_check_copy(copy) ? copy : NULL;
		err = sframe_register(new);
	}
	sframe_put_copy(copy);
	return err;
}

/* Leaves the header to the first walk, so that loading touches no table. */
static int register_entry(const struct stacktrace_sframe *desc)
{
	const bool is_generated = desc->flags & STACKTRACE_SFRAME_GENERATED;
	struct sframe_entry new __uninitialized;

	if ((desc->flags & STACKTRACE_SFRAME_STORED) ||
	    sframe_make_entry(&new, desc, is_generated ? SFRAME_GENERATED : SFRAME_MAPPED))
		return -EINVAL;
	return is_generated ? register_generated(&new, desc) : sframe_register(&new);
}

static int register_stored(const struct path *directory, const struct stacktrace_held *held)
{
	struct stacktrace_sframe desc = {
		.table_start	= STACKTRACE_HELD_TABLE,
		.text_start	= held->text_start,
		.text_length	= held->text_length,
		.bias		= held->table_place - STACKTRACE_HELD_TABLE,
	};
	struct sframe_entry new __uninitialized;
	struct sframe_stored *stored;
	loff_t size;
	int err;

	if (held->flags)
		return -EINVAL;
	stored = sframe_get_stored(directory, u64_to_user_ptr(held->name), &size);
	if (IS_ERR(stored))
		return PTR_ERR(stored);

	desc.table_length = size;
	err = sframe_make_entry(&new, &desc, SFRAME_STORED);
	new.stored = stored;
	err = err ?: sframe_register(&new);
	sframe_put_stored(stored);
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
	return !flags || flags == STACKTRACE_SFRAME_STORED ||
	       (flags & ~STACKTRACE_SFRAME_EXTENDS) == STACKTRACE_SFRAME_GENERATED;
}

/* Only a batch of stored tables has a @directory. */
static int run_entry(int op, const struct path *directory, void __user *entry, size_t size)
{
	struct stacktrace_sframe desc __uninitialized;
	struct stacktrace_held held __uninitialized;
	int err;

	if (directory)
		return copy_struct_from_user(&held, sizeof(held), entry, size) ?:
		       register_stored(directory, &held);

	err = copy_struct_from_user(&desc, sizeof(desc), entry, size);
	if (err || !are_valid_flags(desc.flags))
		return err ?: -EINVAL;
	if (op == STACKTRACE_UNREGISTER_SFRAME_BATCH)
		return unregister_entry(&desc, entry);
	return register_entry(&desc);
}

/* Return how many entries failed, or an error if the array itself is at fault. */
static long run_batch(int op, const struct path *directory, unsigned long array,
		      unsigned long count, size_t size)
{
	size_t least = directory ? STACKTRACE_HELD_SIZE_VER0 : STACKTRACE_SFRAME_SIZE_VER0;
	long failed = 0;

	BUILD_BUG_ON(sizeof(struct stacktrace_sframe) != STACKTRACE_SFRAME_SIZE_VER0);
	BUILD_BUG_ON(sizeof(struct stacktrace_held) != STACKTRACE_HELD_SIZE_VER0);

	if (!count || count > SFRAME_MAX_RANGES || size < least || size > PAGE_SIZE ||
	    !IS_ALIGNED(size, sizeof(u64)) || array + count * size < array)
		return -EINVAL;

	for (; count; count--, array += size) {
		void __user *entry = (void __user *)array;
		int result = run_entry(op, directory, entry, size);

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

static long batch_op(int op, unsigned long array, unsigned long count, size_t size, long fd)
{
	if (op != STACKTRACE_HOLD_SFRAME_BATCH)
		return fd ? -EINVAL : run_batch(op, NULL, array, count, size);

	CLASS(fd_raw, directory)(fd);
	if (fd_empty(directory))
		return -EBADF;
	if (!d_can_lookup(fd_file(directory)->f_path.dentry))
		return -ENOTDIR;
	return run_batch(op, &fd_file(directory)->f_path, array, count, size);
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
	const bool is_on = READ_ONCE(sysctl_stacktrace_setup);

	switch (op) {
	case STACKTRACE_REGISTER_SFRAME:
		return is_on ? register_checked(&desc) : -EPERM;
	case STACKTRACE_UNREGISTER_SFRAME:
		return sframe_unregister(addr_start);
	case STACKTRACE_REGISTER_SFRAME_BATCH:
	case STACKTRACE_HOLD_SFRAME_BATCH:
		if (!is_on)
			return -EPERM;
		fallthrough;
	case STACKTRACE_UNREGISTER_SFRAME_BATCH:
		return batch_op(op, addr_start, addr_length, text_start, text_length);
	case STACKTRACE_OPEN_LENDER:
	case STACKTRACE_BEGIN_LOAN:
	case STACKTRACE_BEGIN_MAPPED_LOAN:
	case STACKTRACE_LEND_SFRAME:
	case STACKTRACE_READ_MISSES:
	case STACKTRACE_LEND_CODE:
	case STACKTRACE_LEND_RUNTIME:
		if (!IS_ENABLED(CONFIG_SFRAME_LENDING))
			return -EOPNOTSUPP;
		return sframe_lending_op(op, addr_start, addr_length, text_start, text_length);
	case STACKTRACE_AWAIT_WALK:
		if (addr_start || addr_length || text_start || text_length)
			return -EINVAL;
		return is_on ? sframe_await_walk() : -EPERM;
	default:
		return -EINVAL;
	}
}
