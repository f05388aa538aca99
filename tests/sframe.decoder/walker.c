// SPDX-License-Identifier: GPL-3.0-or-later
/* The walker on this program's own stack, against backtrace().  libc has no table, so it stops at main. */
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

#include "../sframe.oracle/cases.h"
#include "arch.h"
#include "check.h"
#include "self.h"

#define ROOM 32

/* Built without a table, with what the architecture's fallback needs. */
void relay(void (*callback)(void));

static struct sframe_walk walk;
static bool is_right;
static sigjmp_buf way_back;

/* Those that lie beyond main. */
static int outer_frames;

static FRAME void compare(void)
{
	uint64_t truth[ROOM], frames[ROOM];
	size_t depth = backtrace((void **)truth, ROOM) - outer_frames;
	struct sframe_arch_regs regs;
	ucontext_t context;

	require(!getcontext(&context));
	regs = regs_of(&context);
	is_right = depth > 2 && walk_self(&regs, frames, depth, &walk) == depth &&
		   !memcmp(frames + 1, truth + 1, (depth - 1) * sizeof(*frames));
}

static FRAME HAS_FRAME_RECORD void under_relay(void)
{
	relay(compare);
	KEEP(0);
}

static int *volatile nowhere;

static FRAME void crash(void)
{
	*nowhere = 0;
}

#ifdef __s390x__
/* The return address is in %f4 alone, which DWARF calls 18. */
void crash_in_leaf(void);
__asm__(".balign 8; crash_in_leaf: .cfi_startproc; ldgr %f4, %r14; .cfi_register 14, 18;"
	"lghi %r14, 8; st %r14, 0(%r14); .cfi_endproc");
#endif

/* Under emulation backtrace() does not always pass a signal, so ask it beforehand. */
static uint64_t before_fault[ROOM];
static size_t depth_before_fault;
static void (*fault)(void);

static FRAME void call_fault(void)
{
	depth_before_fault = backtrace((void **)before_fault, ROOM) - outer_frames;
	fault();
	KEEP(0);
}

/* This function, the trampoline and the one at fault come first. */
static void on_fault(int number)
{
	size_t depth = depth_before_fault + 3;
	struct sframe_arch_regs regs;
	uint64_t frames[ROOM];
	ucontext_t context;

	require(!getcontext(&context));
	regs = regs_of(&context);
	is_right = walk_self(&regs, frames, depth, &walk) == depth && frames[2] - (uintptr_t)fault < 32 &&
		   !memcmp(frames + 4, before_fault + 1, (depth - 4) * sizeof(*frames));
	siglongjmp(way_back, number);
}

static FRAME bool passes_fault(void (*function)(void), int flags)
{
	require(!sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault, .sa_flags = flags }, NULL));
	fault = function;
	is_right = false;
	if (!sigsetjmp(way_back, 1))
		through_frames(call_fault);
	return is_right && !walk.nr_guesses;
}

int main(void)
{
	void *outer[ROOM];

	outer_frames = backtrace(outer, ROOM) - 1;
	find_tables();

	through_frames(compare);
	check(is_right && !walk.nr_guesses && !walk.nr_cached, "frames of each shape");
	through_frames(compare);
	check(is_right && walk.nr_cached >= 5, "and again, from the cache");
	through_frames(under_relay);
	check(is_right && walk.nr_guesses, "a function without a table, and tables after it");
	check(passes_fault(crash, 0), "a signal in a leaf function");
	check(passes_fault(crash, SA_SIGINFO), "the same with SA_SIGINFO");
#ifdef __s390x__
	check(passes_fault(crash_in_leaf, 0), "a return address in a floating-point register");
#endif
	return checks_done();
}
