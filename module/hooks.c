// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Have an unpatched kernel call the walker where the patched one does, by way of ftrace,
 * and only while there is a lender.  A hook that does nothing leaves the stock walk to run.
 */
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <linux/sframe_host.h>
#include <linux/stacktrace_setup.h>
#include <linux/workqueue.h>

#include "module.h"
#include "tables/files.h"

#undef pr_fmt
#define pr_fmt(format)		KBUILD_MODNAME ": " format

#define ARGUMENT(fregs, nr)	((void *)ftrace_regs_get_argument(fregs, nr))

/* The hooks outlast the last lender by a moment. */
static __always_inline bool is_lending(void)
{
	return static_branch_likely(&sframe_lending);
}

/* Fill in the chain, and leave the stock walk no room.  x86's ignores @ctx->contexts_maxed. */
static void before_perf_callchain_user(unsigned long ip, unsigned long parent,
				       struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct perf_callchain_entry_ctx *ctx = ARGUMENT(fregs, 0);
	struct perf_callchain_entry *entry = ctx->entry;
	unsigned int nr;

	/* A sample in a virtual machine is not of this task. */
	if (!is_lending() || ctx->contexts_maxed || (current->flags & PF_VCPU))
		return;
	nr = sframe_unwind_user_nofault(ARGUMENT(fregs, 1), (unsigned long *)&entry->ip[entry->nr],
					ctx->max_stack - ctx->nr);
	if (!nr)
		return;
	entry->nr += nr;
	ctx->nr += nr;
	ctx->max_stack = ctx->nr;
}

/* This is called for each new mapping, whether or not perf is in use. */
static void before_perf_event_mmap(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				   struct ftrace_regs *fregs)
{
	sframe_note_mapping(ARGUMENT(fregs, 0));
}

#ifdef CONFIG_SFRAME_PERF_LEAF
static void before_perf_output_sample(unsigned long ip, unsigned long parent,
				      struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct perf_sample_data *data = ARGUMENT(fregs, 2);

	if (data->sample_flags & PERF_SAMPLE_CALLCHAIN)
		sframe_finish_callchain(ARGUMENT(fregs, 3), data->callchain);
}
#endif

#ifdef CONFIG_USER_STACKTRACE_SUPPORT
static unsigned int save_user(unsigned long *store, unsigned int size)
{
	return sframe_unwind_user_nofault(task_pt_regs(current), store, size);
}

static void instead_of_stack_trace_save_user(unsigned long ip, unsigned long parent,
					     struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	if (is_lending() && sframe_can_walk(task_pt_regs(current)))
		ftrace_regs_set_instruction_pointer(fregs, (unsigned long)save_user);
}
#endif

#ifdef CONFIG_UNWIND_USER
static int unwind_by_tables(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	sframe_unwind_user(trace, max_entries);
	module_put(THIS_MODULE);
	return 0;
}

/* This walk can sleep, which taking a hook away does not wait for. */
static void instead_of_unwind_user(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				   struct ftrace_regs *fregs)
{
	if (is_lending() && ARGUMENT(fregs, 1) && sframe_can_walk(task_pt_regs(current)) &&
	    try_module_get(THIS_MODULE))
		ftrace_regs_set_instruction_pointer(fregs, (unsigned long)unwind_by_tables);
}
#endif

/**
 * struct hook - one of the kernel's functions, and what is to run when it is called
 * @function: its name
 * @serves:   NULL if lending cannot do without the hook; or else whose stacks need it
 * @ops:      for ftrace
 * @is_on:    @ops is registered
 */
struct hook {
	const char		*function;
	const char		*serves;
	struct ftrace_ops	ops;
	bool			is_on;
};

/* Without the first flag, the sysctl kernel.ftrace_enabled could hide a file's change. */
#define BEFORE(name) \
	{ #name, NULL, { .func = before_##name, .flags = FTRACE_OPS_FL_PERMANENT } }

/* A function has at most one of these, or of the livepatches. */
#define INSTEAD_OF(name, whose) \
	{ #name, whose, { .func = instead_of_##name, \
			  .flags = FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_IPMODIFY } }

static struct hook hooks[] = {
	BEFORE(perf_event_mmap),
#ifdef CONFIG_SFRAME_PERF_LEAF
	BEFORE(perf_output_sample),
#endif
	BEFORE(perf_callchain_user),
#ifdef CONFIG_USER_STACKTRACE_SUPPORT
	INSTEAD_OF(stack_trace_save_user, "ftrace's"),
#endif
#ifdef CONFIG_UNWIND_USER
	INSTEAD_OF(unwind_user, "deferred"),
#endif
};

#define END_OF_HOOKS		(hooks + ARRAY_SIZE(hooks))

static DEFINE_MUTEX(hooks_mutex);
static unsigned int nr_users;

/* Each hook takes several grace periods to go, for which no lender has to wait. */
static void unhook(struct work_struct *work)
{
	for (struct hook *hook = hooks; hook < END_OF_HOOKS; hook++) {
		guard(mutex)(&hooks_mutex);
		if (hook->is_on && !nr_users && !unregister_ftrace_function(&hook->ops))
			hook->is_on = false;
	}
}

static DECLARE_WORK(unhook_work, unhook);

int sframe_get_hooks(void)
{
	guard(mutex)(&hooks_mutex);
	nr_users++;
	for (struct hook *hook = hooks; hook < END_OF_HOOKS; hook++) {
		int err = hook->is_on ? 0 : register_ftrace_function(&hook->ops);

		hook->is_on = !err;
		if (err && !hook->serves) {
			pr_err("cannot hook %s(), error %d; is kernel.ftrace_enabled 0?\n",
			       hook->function, err);
			return -ENODEV;
		}
		if (err)
			pr_warn("%s stacks get no tables: cannot hook %s(), error %d; is it livepatched?\n",
				hook->serves, hook->function, err);
	}
	return sframe_copy_vdso();
}

void sframe_put_hooks(void)
{
	guard(mutex)(&hooks_mutex);
	if (!--nr_users)
		queue_work(system_dfl_wq, &unhook_work);
}

/* To find a function by its name takes long, and changes no code. */
int __init sframe_find_hooks(void)
{
	for (struct hook *hook = hooks; hook < END_OF_HOOKS; hook++) {
		int err = ftrace_set_filter(&hook->ops, (unsigned char *)hook->function,
					    strlen(hook->function), true);

		if (err) {
			pr_err("ftrace cannot hook %s() in this kernel\n", hook->function);
			return err;
		}
	}
	return 0;
}

void sframe_free_hooks(void)
{
	flush_work(&unhook_work);
	for (struct hook *hook = hooks; hook < END_OF_HOOKS; hook++)
		ftrace_free_filter(&hook->ops);
}
