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
#include "focus.h"
#include "machine.h"
#include "shadow.h"
#include "tally.h"
#include "tracee.h"

#define USAGE "usage: oracle [-al] [-e VAR] [-f N] [-i N] [-k FILE] [-t FILE] PROGRAM [ARG...]\n" \
	"  -a       judge the walk at the time of the event, not the deferred one\n" \
	"  -l       begin in ld.so, not at the program's entry point\n" \
	"  -e VAR   add to the program's environment, which is otherwise empty\n" \
	"  -f N     step only through the second call of the function N bytes from the entry point\n" \
	"  -i N     send SIGURG before one instruction in N, at random\n" \
	"  -k FILE  count apart the rows listed as START END PATH\n" \
	"  -t FILE  write each step's address, and how many true frames it got"

#define VDSO_SIZE 0x4000
#define OPTIMIZED_UPROBE_SIZE 10

struct thread {
	pid_t id;
	struct walk_source walks;
	struct shadow shadow;
	struct inexact_run run;

	/* At the last stop. */
	struct state state;
	struct instruction next;
	bool has_breakpoint, was_signalled;
	enum __ptrace_request resumed_by;
	bool was_sent_back;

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
static const char *focus;

static void resume(struct thread *thread, enum __ptrace_request how, long signal)
{
	thread->resumed_by = how;
	/* Another thread can end the process at any time. */
	require(!ptrace(how, thread->id, 0, signal) || kill(thread->id, 0));
}

static void step(struct thread *thread, int signal)
{
	enum __ptrace_request how = prepare_step(thread->id, &thread->state, &signal);

	thread->was_signalled = signal;
	resume(thread, how, signal);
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
static bool follow(struct thread *thread, const struct state *now)
{
	const struct state *before = &thread->state;
	struct shadow *shadow = &thread->shadow;

	if (entered_handler(thread)) {
		shadow_interrupt(shadow, before->resume, before->sp - 8);
		shadow_call(shadow, return_address(thread->id, now), return_slot(now));
	} else if (thread->detour) {
		if (now->pc / 4096 != before->pc / 4096)
			thread->detour = 0;
	} else if (thread->next.effect == SIGRETURN) {
		shadow_pop(shadow);
	} else if (thread->next.effect == CALL && now->sp == before->sp - CALL_SIZE && now->pc != before->pc) {
		if (in_uprobe_trampoline(thread, now->pc))
			thread->detour = return_address(thread->id, now) - OPTIMIZED_UPROBE_SIZE;
		else
			shadow_call(shadow, return_address(thread->id, now), return_slot(now));
	} else if (thread->next.effect == RETURN && now->sp > before->sp) {
		if (!in_uprobe_trampoline(thread, now->pc))
			return shadow_return(shadow, now->pc, now->sp, return_address(thread->id, now));
		thread->detour = shadow->innermost->return_address;
		shadow_pop(shadow);
	} else if (thread->next.effect == INDIRECT_JUMP) {
		return CALL_SIZE ? shadow_jump(shadow, now->sp) : shadow_branch(shadow, now->pc, now->sp);
	} else if (thread->next.effect == BRANCH) {
		thread->other_way = thread->next.target + thread->next.next - now->pc;
	} else if (thread->has_breakpoint && shadow->innermost && now->sp >= before->sp &&
		   now->pc != before->pc && now->pc == shadow->innermost->return_address) {
		shadow_pop(shadow);
	}
	return false;
}

/* The vDSO starts again if the clock ticks meanwhile, and at this pace it always does. */
static bool is_looping_in_vdso(struct thread *thread)
{
	if (thread->state.pc - thread->vdso >= VDSO_SIZE || thread->next.effect == CALL ||
	    thread->next.effect == RETURN || (!CALL_SIZE && thread->next.effect == INDIRECT_JUMP))
		thread->nr_visited = 0;
	for (size_t i = 0; i < thread->nr_visited; i++) {
		if (thread->visited[i] == thread->state.pc) {
			thread->nr_visited = 0;
			return true;
		}
	}
	require(thread->nr_visited < ARRAY_SIZE(thread->visited));
	thread->visited[thread->nr_visited++] = thread->state.pc;
	return false;
}

static void on_trap(struct thread *thread)
{
	struct state now;
	struct chain truth;
	struct walk walk;
	bool has_walk = take_walk(&thread->walks, &walk);

	/* On s390x, a step into a system call can trap a second time, before the thread has left it. */
	thread->was_sent_back = thread->has_breakpoint && !has_walk && !thread->was_signalled && !thread->was_sent_back;
	if (thread->was_sent_back) {
		resume(thread, thread->resumed_by, 0);
		return;
	}

	if (thread->has_breakpoint) {
		require(has_walk || thread->was_signalled);
		set_breakpoints(thread->id, 0, 0);
	}
	now = read_state(thread->id);
	if (follow(thread, &now))
		count_as_switch(thread->id, &thread->run, thread->state.pc);
	thread->state = now;
	thread->has_breakpoint = thread->was_signalled = false;
	if (leave_focus(thread->id, &thread->shadow))
		return;

	/* A tracer cannot read the trampolines. */
	thread->next = thread->detour ? (struct instruction){ PLAIN } : decode(thread->id, &now);

	/*
	 * A handler or a thread begins without a step, so make it enter the kernel
	 * anew.  Where it has just hit one, a breakpoint can be missed: step too.
	 */
	if (!has_walk) {
		set_breakpoints(thread->id, now.pc, 0);
		thread->has_breakpoint = true;
		resume(thread, PTRACE_SINGLESTEP, 0);
		return;
	}

	shadow_chain(&thread->shadow, thread->detour ?: now.pc, &truth);
	if (walks_at_once && now.moved_from && walk.frames[0] == now.moved_from)
		truth.frames[0] = now.moved_from;
	judge(thread->id, &thread->run, &walk, &truth);

	if (thread->next.effect == EXCLUSIVE) {
		run_to(thread, thread->next.next, thread->next.target);
		return;
	}
	if (is_looping_in_vdso(thread)) {
		run_to(thread, thread->other_way, thread->shadow.innermost->return_address);
		return;
	}
	step(thread, signal_interval && !(random() % signal_interval) ? SIGURG : 0);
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
	child->state = read_state(child->id);
	if (child->state.sp == parent->state.sp)
		child->shadow = parent->shadow;
	on_trap(child);
	resume(parent, PTRACE_SINGLESTEP, 0);
}

/* At either start, the stack is empty. */
static void after_exec(struct thread *thread)
{
	thread->shadow = (struct shadow){ 0 };
	thread->vdso = auxiliary_value(thread->id, AT_SYSINFO_EHDR);
	run_to(thread, step_loader ? read_state(thread->id).pc : auxiliary_value(thread->id, AT_ENTRY), 0);
}

/* On s390x, a signal that a system call brings comes before the trap of its step. */
static void catch_up(struct thread *thread)
{
	struct state now = read_state(thread->id);

	if (now.pc != thread->state.pc && !thread->has_breakpoint) {
		follow(thread, &now);
		thread->state = now;
		thread->next = decode(thread->id, &now);
	}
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
		catch_up(thread);
		step(thread, WSTOPSIG(status));
	}
}

static void start_in_focus(pid_t program)
{
	struct thread *thread = &threads[nr_threads++];

	require(!ptrace(PTRACE_SETOPTIONS, program, 0, PTRACE_O_EXITKILL));
	thread->id = program;
	thread->vdso = auxiliary_value(program, AT_SYSINFO_EHDR);
	thread->walks = enter_focus(program, auxiliary_value(program, AT_ENTRY) + atol(focus), &thread->shadow);
	thread->state = read_state(program);
	thread->next = decode(program, &thread->state);
	step(thread, 0);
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
	if (focus) {
		start_in_focus(child);
		return child;
	}
	require(!ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC |
			PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK));
	after_exec(add_thread(child));
	return child;
}

static void parse_options(int argc, char **argv)
{
	int option;

	clearenv();
	while ((option = getopt(argc, argv, "+ale:f:i:k:t:")) > 0) {
		if (option == 'a')
			walks_at_once = true;
		else if (option == 'l')
			step_loader = true;
		else if (option == 'e')
			putenv(optarg);
		else if (option == 'f')
			focus = optarg;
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
