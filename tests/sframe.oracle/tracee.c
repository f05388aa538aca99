// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>

#include "check.h"
#include "machine.h"
#include "tracee.h"

/* The kernel's own, which only a tracer sees. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR };

uint64_t peek(pid_t thread, uint64_t addr)
{
	long word;

	errno = 0;
	word = ptrace(PTRACE_PEEKDATA, thread, addr, 0);
	require(!errno);
	return word;
}

uint64_t return_address(pid_t thread, const struct state *now)
{
	return CALL_SIZE ? peek(thread, now->sp) : now->link;
}

uint64_t return_slot(const struct state *now)
{
	return now->sp + CALL_SIZE - 8;
}

static FILE *open_proc(pid_t thread, const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	file = fopen(path, "re");
	require(file);
	return file;
}

uint64_t auxiliary_value(pid_t thread, uint64_t type)
{
	FILE *file = open_proc(thread, "auxv");
	uint64_t entry[2];

	do
		require(fread(entry, sizeof(entry), 1, file));
	while (entry[0] != type);
	fclose(file);
	return entry[1];
}

bool is_mapped_as(pid_t thread, uint64_t addr, const char *name)
{
	FILE *maps = open_proc(thread, "maps");
	uint64_t start, end;
	bool found = false;
	char line[1024];

	while (fgets(line, sizeof(line), maps))
		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2 && addr >= start && addr < end)
			found = strstr(line, name);
	fclose(maps);
	return found;
}

bool would_handle(pid_t thread, int signal)
{
	FILE *status = open_proc(thread, "status");
	uint64_t blocked = 0, caught = 0;
	char line[256];

	while (fgets(line, sizeof(line), status))
		if (!sscanf(line, "SigBlk: %" SCNx64, &blocked))
			sscanf(line, "SigCgt: %" SCNx64, &caught);
	fclose(status);
	return (caught & ~blocked) >> (signal - 1) & 1;
}

/* For an architecture on which single steps just work. */
__attribute__((weak)) enum __ptrace_request prepare_step(pid_t thread, const struct state *state, int *signal)
{
	(void)thread;
	(void)state;
	(void)signal;
	return PTRACE_SINGLESTEP;
}

bool asks_for_restart(uint64_t result)
{
	return -result == ERESTARTSYS || -result == ERESTARTNOINTR;
}
