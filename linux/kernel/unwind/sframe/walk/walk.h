/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The walker: a task's registers in, its return addresses out.
 *
 * A walk goes by the fast path for as long as it can, and takes a full step for each frame
 * that is unusual.  Most walks take none, and so never set up what those need.
 */
#ifndef _SFRAME_WALK_H
#define _SFRAME_WALK_H

#include <linux/stacktrace_end.h>

#include "../arch.h"
#include "../tables/region.h"
#include "names.h"

/* What applying a rule takes of a walk's budget, at its dearest, and besides its reads. */
#define SFRAME_COST_STEP	450

/**
 * struct sframe_steps - what only full steps need; zero at first, but for the first three
 * @regs:              of the topmost frame; later, of the last one that a signal stopped
 * @at_function_start: the topmost frame is in a uprobe's handler, its return address on top
 * @may_wait:          the tracer has asked for a walk that waits for pages
 * @regs_are_callers:  @regs have since been brought along to a caller's frame
 * @lost_regs:         a mask of those that are then not known
 * @has_guessed:       the walk has tried to go on without a rule
 * @ran_out:           it has used up its budget
 * @nr_switches:       how often it has gone on to a lower stack
 * @switch_mark:       where it did so one of those times
 * @stamp:             from before @region was found
 * @region:            the one that it met last
 * @opened:            NULL, or the source of that whose header is in @header
 * @header:            see @opened
 * @rule_pc:           the last address for which a table gave an answer, or 0
 * @rule_status:       that answer
 * @rule:              its rule, if it has one
 */
struct sframe_steps {
	struct sframe_arch_regs		regs;
	bool				at_function_start;
	bool				may_wait;

	bool				regs_are_callers;
	u32				lost_regs;
	bool				has_guessed;
	bool				ran_out;
	unsigned int			nr_switches;
	unsigned long			switch_mark;

	struct sframe_stamp		stamp;
	struct sframe_region		region;
	const struct sframe_source	*opened;
	struct sframe_table		header;
	unsigned long			rule_pc;
	enum sframe_status		rule_status;
	struct sframe_rule		rule;
};

/**
 * struct sframe_walk - the state of one walk
 * @memory:      the task's.  For the fast path, only its budget has to be set.
 * @frame:       the frame that it has reached, and has yet to record
 * @link:        see sframe_arch_link(); of the topmost frame
 * @start_stack: where exec left the stack pointer
 * @nr:          how many addresses it has recorded
 * @nr_guesses:  how many callers it has found without a rule
 * @nr_cached:   how many frames had their rule in the cache
 * @status:      how the step from the last recorded frame went
 * @probed:      the task has hit a uprobe
 * @has_tables:  the process has registered any besides the vDSO's, or one is lent for it
 * @names:       how far it has come in the runtime's records
 * @steps:       not set unless sframe_finish_walk() is needed
 */
struct sframe_walk {
	struct sframe_memory	*memory;
	struct sframe_frame	frame;
	u64			link;
	u64			start_stack;
	unsigned int		nr;
	unsigned int		nr_guesses;
	unsigned int		nr_cached;
	enum sframe_status	status;
	bool			probed;
	bool			has_tables;
	struct sframe_names	names;
	struct sframe_steps	steps;
};

/* Set up all of @walk but its steps. */
static __always_inline void
sframe_begin_walk(struct sframe_walk *walk, struct sframe_memory *memory,
		  const struct sframe_arch_regs *regs, u64 start_stack, bool probed)
{
	walk->memory = memory;
	walk->frame.pc = regs->pc;
	walk->frame.sp = regs->dwarf[SFRAME_ARCH_SP];
	walk->frame.fp = regs->dwarf[SFRAME_ARCH_FP];
	walk->frame.interrupted = true;
	walk->frame.sp_is_bound = false;
	walk->link = probed ? 0 : sframe_arch_link(regs);
	walk->start_stack = start_stack;
	walk->nr = 0;
	walk->nr_guesses = 0;
	walk->nr_cached = 0;
	walk->status = SFRAME_OK;
	walk->probed = probed;
	walk->has_tables = false;
	walk->names.runtime = NULL;
}

/* Page faults must be disabled for these.  @entries get the addresses, innermost first. */
void sframe_walk_fast(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries);
void sframe_finish_walk(struct sframe_walk *walk, unsigned long *entries, unsigned int room);
unsigned int sframe_walk_end(const struct sframe_walk *walk);

/* task.c: what the walker asks about the task, besides its memory and its regions. */
unsigned long sframe_entry_point(void);
unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp);

/* lookup.c */
const struct sframe_region *sframe_region_at(struct sframe_walk *walk, unsigned long pc);
enum sframe_status sframe_look_up(struct sframe_walk *walk, unsigned long pc,
				  struct sframe_rule *rule);
bool sframe_look_up_saves(struct sframe_walk *walk, unsigned long pc, struct sframe_saves *saves);
void sframe_report_miss(struct sframe_walk *walk, unsigned long pc);

/* special.c */
bool sframe_may_be_function(struct sframe_walk *walk, u64 pc);
bool sframe_at_sigreturn(struct sframe_walk *walk);
enum sframe_status sframe_recognise_frame(struct sframe_walk *walk, enum sframe_status status,
					  struct sframe_rule *rule);
bool sframe_at_entry_point(const struct sframe_walk *walk);
void sframe_enter_interrupted_frame(struct sframe_walk *walk);

/* trust.c */
bool sframe_switch_stacks(struct sframe_walk *walk, struct sframe_frame *frame);
bool sframe_arrive(struct sframe_walk *walk);
enum sframe_status sframe_take_step(struct sframe_walk *walk, const struct sframe_rule *rule,
				    bool is_guess);
unsigned int sframe_trim_chain(struct sframe_walk *walk, const unsigned long *entries,
			       unsigned int nr);

/* names.c */
void sframe_begin_names(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries,
			int budget, u32 period);
unsigned int sframe_name_frame(struct sframe_walk *walk, const struct sframe_frame *callee,
			       unsigned long *entries, unsigned int room);

/* replay.c */
bool sframe_recover_registers(struct sframe_walk *walk, const struct sframe_rule *rule);

static inline struct sframe_frame sframe_frame_of_regs(const struct sframe_steps *steps)
{
	return (struct sframe_frame){
		.pc		= steps->regs.pc,
		.sp		= steps->regs.dwarf[SFRAME_ARCH_SP],
		.fp		= steps->regs.dwarf[SFRAME_ARCH_FP],
		.regs		= steps->regs.dwarf,
		.nr_regs	= SFRAME_ARCH_NR_REGS,
		.interrupted	= !steps->regs_are_callers,
	};
}

/* A guess must not lead to a wait, and nor must any address that comes of one. */
static inline void sframe_restore_patience(struct sframe_walk *walk)
{
	walk->memory->may_wait = walk->steps.may_wait && !walk->steps.has_guessed &&
				 !walk->nr_guesses;
}

static inline void sframe_begin_guess(struct sframe_walk *walk)
{
	walk->steps.has_guessed = true;
	sframe_restore_patience(walk);
}

static inline void sframe_restore_return_address(const struct sframe_walk *walk,
						 struct sframe_frame *frame)
{
	frame->pc = sframe_arch_strip(frame->pc);
	if (walk->probed)
		frame->pc = sframe_unprobed_pc(frame->pc, frame->sp);
}

static inline bool sframe_is_readable(struct sframe_walk *walk, u64 addr)
{
	u8 byte;

	return sframe_read(walk->memory, addr, &byte, sizeof(byte));
}

static __always_inline bool sframe_is_aligned(u64 pc)
{
	return !(pc % SFRAME_ARCH_FUNCTION_ALIGN);
}

/*
 * Is a frame that has no rule, and lies @size below exec's stack pointer, the first?  When
 * ld.so is run by name, exec does not learn where _start is.  It is known by the room for
 * one aligned call, and the frame pointer that it cleared.
 */
static __always_inline bool sframe_is_foot(u64 size, u64 fp, bool interrupted)
{
	return sframe_arch_is_first_frame(size, interrupted) ||
	       (size == 2 * SFRAME_ARCH_CALL_SIZE && !fp && !interrupted);
}

#endif /* _SFRAME_WALK_H */
