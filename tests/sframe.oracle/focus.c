// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "check.h"
#include "focus.h"
#include "machine.h"
#include "tracee.h"

static const struct call *focused_call;
static pid_t frozen[64];
static size_t nr_frozen;

static void run_until(pid_t thread, uint64_t addr)
{
	long signal = 0;

	set_breakpoints(thread, addr, 0);
	while (signal != SIGTRAP) {
		int status;

		require(!ptrace(PTRACE_CONT, thread, 0, signal) && waitpid(thread, &status, __WALL) == thread);
		if (!WIFSTOPPED(status))
			errx(2, "the program ended before the second call of its function");
		signal = WSTOPSIG(status);
	}
	set_breakpoints(thread, 0, 0);
}

/* Go's runtime would otherwise preempt a thread that seems to take so long. */
static void freeze_other_threads(pid_t program)
{
	char path[64];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", program);
	tasks = opendir(path);
	require(tasks);
	for (const struct dirent *task; (task = readdir(tasks));) {
		pid_t id = atoi(task->d_name);

		if (!id || id == program)
			continue;
		require(nr_frozen < ARRAY_SIZE(frozen) && !ptrace(PTRACE_SEIZE, id, 0, 0) &&
			!ptrace(PTRACE_INTERRUPT, id, 0, 0) && waitpid(id, NULL, __WALL) == id);
		frozen[nr_frozen++] = id;
	}
	closedir(tasks);
}

struct walk_source enter_focus(pid_t program, uint64_t function, struct shadow *shadow)
{
	struct walk_source walks;
	struct state state;
	struct walk walk;

	run_until(program, function);
	freeze_other_threads(program);
	state = read_state(program);
	run_until(program, return_address(program, &state));

	walks = open_walks(program, "signal/signal_generate");
	run_until(program, function);
	if (!take_walk(&walks, &walk) || strcmp(walk.end, "outermost") || walk.guesses)
		errx(2, "the stack is not complete where the function begins");

	for (size_t i = walk.depth - 1; i > 1; i--)
		shadow_call(shadow, walk.frames[i], 0);
	state = read_state(program);
	shadow_call(shadow, return_address(program, &state), return_slot(&state));
	focused_call = shadow->innermost;
	return walks;
}

bool leave_focus(pid_t program, const struct shadow *shadow)
{
	if (!focused_call || shadow->innermost != focused_call->caller)
		return false;
	while (nr_frozen)
		require(!ptrace(PTRACE_DETACH, frozen[--nr_frozen], 0, 0));
	require(!ptrace(PTRACE_DETACH, program, 0, 0));
	return true;
}
