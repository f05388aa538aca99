// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Single-step a program, with its threads and children, and before every
 * instruction hold the kernel's walk against a shadow stack.  The SIGTRAP of
 * each step is what asks for the walk.
 */
#include <elf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "shadow.h"
#include "tally.h"
#include "tracee.h"

#define USAGE "usage: oracle [-al] [-e VAR] [-i N] [-k FILE] [-t FILE] PROGRAM [ARG...]\n" \
	"  -a       judge the walk at the time of the event, not the deferred one\n" \
	"  -l       begin in ld.so, not at the program's entry point\n" \
	"  -e VAR   add to the program's environment, which is otherwise empty\n" \
	"  -i N     send SIGURG before one instruction in N, at random\n" \
	"  -k FILE  count apart the rows listed as START END PATH\n" \
	"  -t FILE  write how many true frames each step got"

#define VDSO_SIZE 0x4000
#define OPTIMIZED_UPROBE_SIZE 10

struct thread {
	pid_t id;
	struct walk_source walks;
	struct shadow shadow;
	struct inexact_run run;

	/* At the last stop. */
	struct user_regs_struct regs;
	struct instruction next;
	bool has_breakpoint, was_signalled;

	/* While it is in a trampoline of uprobes, where the program is. */
	uint64_t detour;

	uint64_t vdso, other_way;
	uint64_t visited[1024];
	size_t nr_visited;
};

static struct thread threads[64];
static size_t nr_threads;
static bool step_loader;
static int signal_interval;

static void resume(const struct thread *thread, enum __ptrace_request how, long signal)
{
	/* Another thread can end the process at any time. */
	require(!ptrace(how, thread->id, 0, signal) || kill(thread->id, 0));
}

static void run_to(struct thread *thread, uint64_t first, uint64_t second)
{
	set_breakpoints(thread->id, first, second);
	thread->has_breakpoint = true;
	thread->next.effect = PLAIN;
	resume(thread, PTRACE_CONT, 0);
}

static bool entered_handler(const struct thread *thread)
{
	siginfo_t info;

	return thread->was_signalled && !ptrace(PTRACE_GETSIGINFO, thread->id, 0, &info) &&
	       info.si_code == SIGTRAP;
}

static bool in_uprobe_trampoline(const struct thread *thread, uint64_t pc)
{
	return !(pc % 4096) && is_mapped_as(thread->id, pc, "[uprobes");
}

/* Account for what has brought THREAD to NOW.  Return true if it has switched stacks. */
static bool follow(struct thread *thread, const struct user_regs_struct *now)
{
	const struct user_regs_struct *before = &thread->regs;
	struct shadow *shadow = &thread->shadow;

	if (entered_handler(thread)) {
		shadow_interrupt(shadow, resume_address(before), before->rsp - 8);
		shadow_call(shadow, peek(thread->id, now->rsp), now->rsp);
	} else if (thread->detour) {
		if (now->rip / 4096 != before->rip / 4096)
			thread->detour = 0;
	} else if (thread->next.effect == SIGRETURN) {
		shadow_pop(shadow);
	} else if (thread->next.effect == CALL && now->rsp == before->rsp - 8) {
		if (in_uprobe_trampoline(thread, now->rip))
			thread->detour = peek(thread->id, now->rsp) - OPTIMIZED_UPROBE_SIZE;
		else
			shadow_call(shadow, peek(thread->id, now->rsp), now->rsp);
	} else if (thread->next.effect == RETURN && now->rsp > before->rsp) {
		if (!in_uprobe_trampoline(thread, now->rip))
			return shadow_return(shadow, now->rip, now->rsp, peek(thread->id, now->rsp));
		thread->detour = shadow->innermost->return_address;
		shadow_pop(shadow);
	} else if (thread->next.effect == INDIRECT_JUMP) {
		return shadow_jump(shadow, now->rsp);
	} else if (thread->next.effect == BRANCH) {
		thread->other_way = thread->next.target + thread->next.next - now->rip;
	} else if (thread->has_breakpoint && shadow->innermost && now->rsp > before->rsp &&
		   now->rip == shadow->innermost->return_address) {
		shadow_pop(shadow);
	}
	return false;
}

/* The vDSO starts again if the clock ticks meanwhile, and at this pace it always does. */
static bool is_looping_in_vdso(struct thread *thread)
{
	if (thread->regs.rip - thread->vdso >= VDSO_SIZE || thread->next.effect == CALL ||
	    thread->next.effect == RETURN)
		thread->nr_visited = 0;
	for (size_t i = 0; i < thread->nr_visited; i++) {
		if (thread->visited[i] == thread->regs.rip) {
			thread->nr_visited = 0;
			return true;
		}
	}
	require(thread->nr_visited < ARRAY_SIZE(thread->visited));
	thread->visited[thread->nr_visited++] = thread->regs.rip;
	return false;
}

static void on_trap(struct thread *thread)
{
	struct user_regs_struct now;
	struct chain truth;
	struct walk walk;
	bool has_walk = take_walk(&thread->walks, &walk);

	require(!ptrace(PTRACE_GETREGS, thread->id, 0, &now));
	if (follow(thread, &now))
		count_as_switch(thread->id, &thread->run, thread->regs.rip);
	if (thread->has_breakpoint) {
		require(has_walk || thread->was_signalled);
		set_breakpoints(thread->id, 0, 0);
	}
	thread->regs = now;
	thread->has_breakpoint = thread->was_signalled = false;

	/* A tracer cannot read the trampolines. */
	thread->next = thread->detour ? (struct instruction){ PLAIN } : decode(thread->id, &now);

	/*
	 * A handler or a thread begins without a step, so make it enter the kernel
	 * anew.  Where it has just hit one, a breakpoint can be missed: step too.
	 */
	if (!has_walk) {
		set_breakpoints(thread->id, now.rip, 0);
		thread->has_breakpoint = true;
		resume(thread, PTRACE_SINGLESTEP, 0);
		return;
	}

	shadow_chain(&thread->shadow, thread->detour ?: now.rip, &truth);
	judge(thread->id, &thread->run, &walk, &truth);

	if (is_looping_in_vdso(thread)) {
		run_to(thread, thread->other_way, thread->shadow.innermost->return_address);
		return;
	}
	thread->was_signalled = signal_interval && !(random() % signal_interval);
	resume(thread, PTRACE_SINGLESTEP, thread->was_signalled ? SIGURG : 0);
}

static struct thread *add_thread(pid_t id)
{
	struct thread *thread = &threads[nr_threads++];

	require(nr_threads <= ARRAY_SIZE(threads));
	thread->id = id;
	thread->walks = open_walks(id, "signal/signal_generate");
	return thread;
}

static struct thread *find_thread(pid_t id)
{
	for (size_t i = 0; i < nr_threads; i++)
		if (threads[i].id == id)
			return &threads[i];
	return NULL;
}

static void on_clone(struct thread *parent)
{
	struct thread *child;
	unsigned long id;

	require(!parent->has_breakpoint && !ptrace(PTRACE_GETEVENTMSG, parent->id, 0, &id));
	child = find_thread(id);
	if (!child) {
		require(waitpid(id, NULL, __WALL) > 0);
		child = add_thread(id);
	}
	child->vdso = parent->vdso;
	require(!ptrace(PTRACE_GETREGS, child->id, 0, &child->regs));
	if (child->regs.rsp == parent->regs.rsp)
		child->shadow = parent->shadow;
	on_trap(child);
	resume(parent, PTRACE_SINGLESTEP, 0);
}

/* At either start, the stack is empty. */
static void after_exec(struct thread *thread)
{
	struct user_regs_struct regs;

	require(!ptrace(PTRACE_GETREGS, thread->id, 0, &regs));
	thread->shadow = (struct shadow){ 0 };
	thread->vdso = auxiliary_value(thread->id, AT_SYSINFO_EHDR);
	run_to(thread, step_loader ? regs.rip : auxiliary_value(thread->id, AT_ENTRY), 0);
}

static void on_stop(struct thread *thread, int status)
{
	if (status >> 16 == PTRACE_EVENT_EXEC) {
		after_exec(thread);
	} else if (status >> 16) {
		on_clone(thread);
	} else if (WSTOPSIG(status) == SIGTRAP) {
		on_trap(thread);
	} else {
		/* A fault's signal has asked for a walk too, which is not the handler's. */
		take_walk(&thread->walks, &(struct walk){ 0 });
		thread->was_signalled = true;
		resume(thread, PTRACE_SINGLESTEP, WSTOPSIG(status));
	}
}

static pid_t start(char **argv)
{
	pid_t child = fork();
	int status;

	require(child >= 0);
	if (!child) {
		require(!ptrace(PTRACE_TRACEME, 0, 0, 0));
		execv(argv[0], argv);
		err(2, "%s", argv[0]);
	}
	require(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	require(!ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC |
			PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK));
	after_exec(add_thread(child));
	return child;
}

static void parse_options(int argc, char **argv)
{
	int option;

	clearenv();
	while ((option = getopt(argc, argv, "+ale:i:k:t:")) > 0) {
		if (option == 'a')
			walks_at_once = true;
		else if (option == 'l')
			step_loader = true;
		else if (option == 'e')
			putenv(optarg);
		else if (option == 'i')
			signal_interval = atoi(optarg);
		else if (option == 'k')
			read_known_wrong_rows(optarg);
		else if (option == 't')
			log_true_frames(optarg);
		else
			errx(2, USAGE);
	}
	if (optind == argc)
		errx(2, USAGE);
}

int main(int argc, char **argv)
{
	int status, program_status = -1;
	pid_t program, id;

	parse_options(argc, argv);
	program = start(argv + optind);
	while ((id = waitpid(-1, &status, __WALL)) > 0) {
		struct thread *thread = find_thread(id);

		/* A child can stop before its parent has reported it. */
		if (!thread)
			add_thread(id);
		else if (WIFSTOPPED(status))
			on_stop(thread, status);
		else if (id == program)
			program_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}

	for (size_t i = 0; i < nr_threads; i++) {
		if (threads[i].has_breakpoint)
			errx(2, "thread %d ran to its end without steps", threads[i].id);
		end_run(&threads[i].run);
	}
	print_tally();
	printf("program status: %d\n", program_status);
	return 0;
}
