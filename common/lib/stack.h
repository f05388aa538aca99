/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Have the kernel's deferred unwinder walk this thread's stack, on demand. */
#ifndef STACK_H
#define STACK_H

#include <stdbool.h>
#include <stddef.h>

#include "walks.h"

#define STACK_MAX WALK_MAX

/* Return addresses, innermost first, from the one into the caller on. */
struct stack {
	size_t depth;
	void *frames[STACK_MAX];
};

/* The kernel's view, and backtrace()'s, which comes from .eh_frame. */
extern struct stack kernel_stack, true_stack;

/* What the former was taken from. */
extern struct walk kernel_walk;

/* Fill in all three. */
void capture_stacks(void);

/* Fill in kernel_walk alone; the second, as if the stack and frame pointers were SP and FP. */
void capture_walk(void);
void capture_from(const void *sp, const void *fp);

/* Make the system call that asks for a walk, from code that has no table entry. */
void getppid_from(const void *sp, const void *fp);

#define GETPPID "syscalls/sys_enter_getppid"

/* These print both stacks if the answer is no. */
bool kernel_stack_is_true(void);
bool kernel_stack_is_cut_at(size_t depth);

/* Is END the tracepoint's name for how the walk ended?  Without deferred walks, that cannot be asked. */
bool walk_ended(const char *end);

#endif
