// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preload this.  It records the program's stack 1,000 times a second.  At the program's end it
 * puts each one back, and times the kernel's walker and libunwind on it: cold in a first round,
 * and warm in later ones.  The figures are nanoseconds a stack, and go to standard error.
 */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "measure.h"
#include "self.h"
#include "table/table.h"

#define MOST_STACKS 20000
#define MOST_FRAMES 127
#define ROOM_FOR_STACKS (1UL << 32)
#define RED_ZONE 128
#define WARM_ROUNDS 10

extern char *__libc_stack_end;

static struct recording {
	ucontext_t context;
	char *bytes;
} recordings[MOST_STACKS];

static size_t nr_recordings;
static char *free_room;
static timer_t timer;

static char *top_of(const ucontext_t *context)
{
	return (char *)context->uc_mcontext.gregs[REG_RSP] - RED_ZONE;
}

static void record(int number, siginfo_t *info, void *context)
{
	struct recording *recording = &recordings[nr_recordings];

	if (nr_recordings == MOST_STACKS)
		return;
	*recording = (struct recording){ *(ucontext_t *)context, free_room };
	free_room = mempcpy(free_room, top_of(context), __libc_stack_end - top_of(context));
	nr_recordings++;
}

static __attribute__((constructor)) void begin_recording(void)
{
	const struct itimerspec period = { { 0, 1000000 }, { 0, 1000000 } };

	free_room = mmap(NULL, ROOM_FOR_STACKS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	require(free_room != MAP_FAILED);
	require(!sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = record, .sa_flags = SA_SIGINFO | SA_RESTART }, NULL));
	require(!timer_create(CLOCK_MONOTONIC, NULL, &timer) && !timer_settime(timer, 0, &period, NULL));
}

/* The table that the store would have.  The vDSO has no file. */
static int make_table(struct dl_phdr_info *loaded, size_t size, void *unused)
{
	const char *path = realpath(*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe", NULL);
	struct problem problem = { 0 };
	struct unwind_info info;
	struct new_table table;
	struct object object;
	u8 *bytes;

	if (!path)
		return 0;
	require(object_open(&object, path, &problem) && unwind_info_read(&info, &object) &&
		encode_table(&table, &info, NULL, TABLE_PAGED));
	bytes = malloc(table_size(&table));
	require(bytes);
	place_table(&table, (uintptr_t)bytes - loaded->dlpi_addr, bytes);
	add_table(loaded, bytes, table_size(&table));
	return 0;
}

struct round {
	int64_t ours, theirs;
	size_t frames, same;
};

static void time_stack(struct recording *recording, struct round *round)
{
	const struct sframe_arch_regs regs = regs_of(&recording->context);
	uint64_t ours[MOST_FRAMES], theirs[MOST_FRAMES];
	size_t our_depth, their_depth;
	struct sframe_walk walk;
	int64_t times[4];

	memcpy(top_of(&recording->context), recording->bytes, __libc_stack_end - top_of(&recording->context));
	times[0] = now();
	times[1] = now();
	our_depth = walk_self(&regs, ours, MOST_FRAMES, &walk);
	times[2] = now();
	their_depth = unw_backtrace2((void **)theirs, MOST_FRAMES, &recording->context, UNW_INIT_SIGNAL_FRAME);
	times[3] = now();

	/* The first difference is what reading the clock takes. */
	round->ours += times[2] - times[1] - (times[1] - times[0]);
	round->theirs += times[3] - times[2] - (times[1] - times[0]);
	round->frames += our_depth;
	round->same += our_depth == their_depth && !memcmp(ours, theirs, our_depth * sizeof(*ours));
}

static void report_rounds(const char *name, int count)
{
	struct round round = { 0 };
	double stacks = (double)count * nr_recordings;

	while (count--)
		for (size_t i = 0; i < nr_recordings; i++)
			time_stack(&recordings[i], &round);
	require(round.same >= 0.99 * stacks);
	fprintf(stderr, "%s-sframe %.1f\n%s-libunwind %.1f\n%s-depth %.1f\n", name, round.ours / stacks, name,
		round.theirs / stacks, name, round.frames / stacks);
}

/* This overwrites the program's stack, so it has one of its own, and no way back. */
static void replay(void)
{
	elf_version(EV_CURRENT);
	dl_iterate_phdr(make_table, NULL);
	report_rounds("cold", 1);
	report_rounds("warm", WARM_ROUNDS);
	_exit(0);
}

static __attribute__((destructor)) void end_recording(void)
{
	static char stack[1 << 23];
	ucontext_t context;

	require(!timer_delete(timer) && nr_recordings && !getcontext(&context));
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, replay, 0);
	setcontext(&context);
}
