// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: check-calls FILE
 *
 * FILE is the output of perf script --fields event,ip,sym,dsoff.  Copy it without the
 * offsets, and judge each user stack by the program's instructions: every return address
 * must follow a call that can lead to the frame below it.  A stack that fails gets one more
 * outermost frame, whose name begins with "!" and says where.  A stripped program's
 * entry point gets the name "_start".  This reads no SFrame table.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"

#define KERNEL_ADDRESSES 0xffff000000000000
#define ENTRY_SIZE 48

struct frame {
	struct place place;
	bool has_symbol;
	char name[128];
};

struct stack {
	/* The frame before the next one; it has no object if there was none. */
	struct frame callee;
	bool next_was_interrupted;
	char fault[512];
};

/* Both a name and a path can have parentheses, but only a path begins with "/" or "[". */
static char *find_path(char *text)
{
	char *path = strstr(text, " (/") ?: strstr(text, " ([");

	return path && strchr(path, ')') ? path + 2 : NULL;
}

/* Split "\tADDRESS NAME (PATH+0xOFFSET)\n", and leave the address and the name in @line. */
static const char *split_line(char *line, uint64_t *offset)
{
	char *path = *line == '\t' ? find_path(line) : NULL, *plus;

	if (!path)
		return NULL;
	path[-2] = *strrchr(path, ')') = '\0';
	plus = strrchr(path, '+');
	*offset = 0;
	if (plus && !strncmp(plus, "+0x", 3)) {
		*offset = strtoull(plus + 1, NULL, 16);
		*plus = '\0';
	}
	/* With offsets, perf names the vDSO after a copy that it has since removed. */
	return strstr(path, "/perf-vdso") ? "[vdso]" : path;
}

static bool is_in_kernel(const char *line, const char *path)
{
	return strtoull(line, NULL, 16) >= KERNEL_ADDRESSES || !strcmp(path, "[kernel.kallsyms]");
}

/* The word for an interpreted function lies between two native frames, or stands for one of generated code. */
static bool is_name(const char *line)
{
	return strtoull(line, NULL, 16) >> 62 == 1;
}

static void read_frame(const char *line, const char *path, uint64_t offset, struct frame *frame)
{
	const char *name = line + strspn(line, " \t");

	frame->place.object = open_object(path);
	frame->place.address = address_of_offset(frame->place.object, offset);

	name += strcspn(name, " ");
	name += strspn(name, " ");
	frame->has_symbol = strcmp(name, "[unknown]");
	if (frame->has_symbol)
		snprintf(frame->name, sizeof(frame->name), "%s", name);
	else
		snprintf(frame->name, sizeof(frame->name), "%s:%#" PRIx64, basename(path),
			 frame->place.address);
}

/* It has no CFI that says so. */
static bool is_go_trampoline(const struct frame *frame)
{
	return !strcmp(frame->name, "runtime.sigreturn__sigaction.abi0");
}

static bool is_trampoline(const struct frame *frame)
{
	if (frame->place.object->elf && !is_go_trampoline(frame))
		return is_signal_trampoline(frame->place);
	return strstr(frame->name, "sigreturn");
}

static enum link link_to(const struct frame *caller, const struct frame *callee)
{
	const struct object *object = caller->place.object;

	/* Go plants the foot of a goroutine's stack, and libffi for s390x the place that stores a result. */
	if (!strcmp(caller->name, "runtime.goexit.abi0") ||
	    (object->machine == EM_S390 && strstr(object->path, "/libffi.so")))
		return CALL;
	if (object->elf && !is_go_trampoline(caller))
		return link_between(caller->place, callee->place);
	if (!strcmp(object->path, "[unknown]"))
		return NO_CALL;
	/* The vDSO and generated code cannot be read afterwards. */
	return is_trampoline(caller) ? SIGNAL : CALL;
}

static void add_frame(struct stack *stack, const struct frame *frame)
{
	bool interrupted = !stack->callee.place.object || stack->next_was_interrupted;
	enum link link = interrupted ? CALL : link_to(frame, &stack->callee);

	if (link == NO_CALL && !*stack->fault)
		snprintf(stack->fault, sizeof(stack->fault), "no call in %s", frame->name);
	if (link == CALL_TO_ANOTHER && !*stack->fault)
		snprintf(stack->fault, sizeof(stack->fault), "no way from %s to %s", frame->name,
			 stack->callee.name);

	stack->next_was_interrupted = link == SIGNAL || (interrupted && is_trampoline(frame)) ||
				      !strcmp(frame->name, "runtime.asyncPreempt.abi0");
	stack->callee = *frame;
	stack->callee.place.address -= !interrupted;
}

static void end_stack(struct stack *stack)
{
	if (*stack->fault)
		printf("\t0 !%s ([check-calls])\n", stack->fault);
	*stack = (struct stack){ 0 };
}

/* Any object of the profile may define what another imports, so they are all opened first. */
static void open_objects(FILE *file)
{
	char *line = NULL;
	size_t room = 0;
	uint64_t offset;

	while (getline(&line, &room, file) > 0) {
		const char *path = split_line(line, &offset);

		if (path && !is_in_kernel(line, path) && !is_name(line))
			open_object(path);
	}
	free(line);
}

/* Is it in the few instructions at the entry point, in a file that does not name them? */
static bool is_nameless_entry(const struct frame *frame)
{
	const struct object *object = frame->place.object;

	return object->entry && !frame->has_symbol && frame->place.address - object->entry <= ENTRY_SIZE;
}

static void check_stacks(FILE *file)
{
	struct stack stack = { 0 };
	struct frame frame;
	char *line = NULL;
	size_t room = 0;
	uint64_t offset;

	while (getline(&line, &room, file) > 0) {
		const char *path = split_line(line, &offset);

		if (!path) {
			end_stack(&stack);
			fputs(line, stdout);
			continue;
		}
		if (!is_in_kernel(line, path) && !is_name(line)) {
			read_frame(line, path, offset, &frame);
			add_frame(&stack, &frame);
			if (is_nameless_entry(&frame))
				strcpy(strstr(line, "[unknown]"), "_start");
		}
		printf("%s (%s)\n", line, path);
	}
	end_stack(&stack);
	free(line);
}

int main(int argc, char **argv)
{
	FILE *file;

	if (argc != 2)
		errx(2, "usage: check-calls FILE");
	file = fopen(argv[1], "r");
	if (!file) {
		warn("%s", argv[1]);
		return 1;
	}
	elf_version(EV_CURRENT);

	open_objects(file);
	if (fseek(file, 0, SEEK_SET))
		err(1, "%s", argv[1]);
	check_stacks(file);
	if (ferror(file) || fclose(file))
		err(1, "%s", argv[1]);
	if (fflush(stdout) || ferror(stdout))
		err(1, "standard output");
	return 0;
}
