// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Replace the two stock walks with ones that give a single, known address.  Only for a guest.
 */
#include <linux/livepatch.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define MARK 0x11fe

static void callchain_user(struct perf_callchain_entry_ctx *ctx, struct pt_regs *regs)
{
	perf_callchain_store(ctx, MARK);
}

static unsigned int save_user(unsigned long *store, unsigned int size)
{
	*store = MARK;
	return 1;
}

static struct klp_func functions[] = {
	{ .old_name = "perf_callchain_user", .new_func = callchain_user },
	{ .old_name = "stack_trace_save_user", .new_func = save_user },
	{ }
};

static struct klp_object objects[] = { { .funcs = functions }, { } };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init apply(void)
{
	return klp_enable_patch(&patch);
}

module_init(apply);
MODULE_DESCRIPTION("A neighbour for dl_sframe's hooks");
MODULE_INFO(livepatch, "Y");
MODULE_LICENSE("GPL");
