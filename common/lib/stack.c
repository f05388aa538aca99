// SPDX-License-Identifier: GPL-3.0-or-later
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch.h"
#include "check.h"
#include "stack.h"

struct stack kernel_stack, true_stack;
struct walk kernel_walk;

__asm__(".text; .balign 8; .globl getppid_from; getppid_from: " SWAPPED_GETPPID);

void capture_from(const void *sp, const void *fp)
{
	struct walk_source source = open_walks(0, GETPPID);

	getppid_from(sp, fp);
	require(take_walk(&source, &kernel_walk));
	close_walks(&source);
}

/* Inline, so that the walk's first frame is the caller's. */
static inline __attribute__((always_inline)) void walk_from_here(void)
{
	struct walk_source source = open_walks(0, GETPPID);

	raw_syscall(SYS_getppid, 0, 0, 0);
	require(take_walk(&source, &kernel_walk));
	close_walks(&source);
}

void capture_walk(void)
{
	walk_from_here();
}

void capture_stacks(void)
{
	walk_from_here();

	kernel_stack.depth = kernel_walk.depth - 1;
	memcpy(kernel_stack.frames, kernel_walk.frames + 1, kernel_stack.depth * sizeof(void *));

	true_stack.depth = backtrace(true_stack.frames, STACK_MAX) - 1;
	memmove(true_stack.frames, true_stack.frames + 1, true_stack.depth * sizeof(void *));
}

static void print_stack(const char *label, const struct stack *stack)
{
	printf("%s:\n", label);
	fflush(stdout);
	backtrace_symbols_fd(stack->frames, stack->depth, STDOUT_FILENO);
}

bool kernel_stack_is_cut_at(size_t depth)
{
	if (kernel_stack.depth == depth && depth <= true_stack.depth &&
	    !memcmp(kernel_stack.frames, true_stack.frames, depth * sizeof(void *)))
		return true;
	print_stack("kernel", &kernel_stack);
	print_stack("backtrace", &true_stack);
	return false;
}

bool kernel_stack_is_true(void)
{
	return kernel_stack_is_cut_at(true_stack.depth);
}

bool walk_ended(const char *end)
{
	if (walks_only_at_once || !strcmp(kernel_walk.end, end))
		return true;
	printf("the walk ended as %s, not %s\n", kernel_walk.end, end);
	return false;
}
