/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the walker's parts share while a walk goes on.
 */
#ifndef _SFRAME_STATE_H
#define _SFRAME_STATE_H

#include "ranges.h"
#include "step.h"
#include "task.h"

/* What these take of a walk's budget, at their dearest, and besides their reads. */
#define SFRAME_COST_SEARCH	350
#define SFRAME_COST_LOOKUP	300
#define SFRAME_COST_STEP	450

/**
 * struct sframe_lent_text - what a process has mapped of a segment with a lent table
 * @span:       where that is
 * @bias:       where the table would lie
 * @generation: the name that its rules are cached under
 * @mapping:    the file; only ever compared
 * @name:       that of the table
 */
struct sframe_lent_text {
	struct sframe_span		span;
	unsigned long			bias;
	u64				generation;
	const struct address_space	*mapping;
	u64				name;
};

/**
 * struct sframe_walk - the state of one walk; zero but for the first seven
 * @memory:            the task's
 * @regs:              of the topmost frame; later, of the last one that a signal stopped
 * @start_stack:       where exec left the stack pointer
 * @has_tables:        the process has registered any, besides the vDSO's
 * @probed:            the task has hit a uprobe
 * @at_function_start: the topmost frame is in a uprobe's handler, its return address on top
 * @may_wait:          the tracer has asked for a walk that waits for pages
 * @frame:             the frame that the walk has reached
 * @regs_are_callers:  @regs have since been brought along to a caller's frame
 * @lost_regs:         a mask of those that are then not known
 * @range:             the registered range that it met last
 * @mappings:          sframe_mappings_count(), from before @range was found
 * @table:             that range's header, if @header is %SFRAME_OK
 * @header:            the result of reading that, if @header_read
 * @header_read:       a look-up in @range has needed the header
 * @is_changeable:     @range's rules have turned out not to be for the cache
 * @is_elsewhere:      @range's table is known not to be resident
 * @lent:              the lent text that it met last, which @range may stand for
 * @rule_pc:           the last address for which a table gave an answer, or 0
 * @rule_status:       that answer
 * @rule:              its rule, if it has one
 * @code:              the executable mapping that it met last outside any range
 * @code_is_bare:      no registered range lies in it
 * @has_guessed:       it has tried to go on without a rule
 * @nr_guesses:        how many callers it has found without a rule
 * @nr_cached:         how many frames had their rule in the cache
 * @nr_switches:       how often it has gone on to a lower stack
 * @switch_mark:       where it did so one of those times
 * @ran_out:           it has used up its budget
 * @nr:                how many addresses it has recorded
 * @status:            how the step from the last of them went
 */
struct sframe_walk {
	struct sframe_memory	*memory;
	struct sframe_arch_regs	regs;
	unsigned long		start_stack;
	bool			has_tables;
	bool			probed;
	bool			at_function_start;
	bool			may_wait;

	struct sframe_frame	frame;
	bool			regs_are_callers;
	u32			lost_regs;
	struct sframe_range	range;
	unsigned int		mappings;
	struct sframe_table	table;
	enum sframe_status	header;
	bool			header_read;
	bool			is_changeable;
	bool			is_elsewhere;
	struct sframe_lent_text	lent;
	unsigned long		rule_pc;
	enum sframe_status	rule_status;
	struct sframe_rule	rule;
	struct sframe_code	code;
	bool			code_is_bare;
	bool			has_guessed;
	unsigned int		nr_guesses;
	unsigned int		nr_cached;
	unsigned int		nr_switches;
	unsigned long		switch_mark;
	bool			ran_out;
	unsigned int		nr;
	enum sframe_status	status;
};

static __always_inline bool sframe_in_last_range(const struct sframe_walk *walk, unsigned long pc)
{
	return pc >= walk->range.text_start && pc < walk->range.text_end;
}

static __always_inline bool sframe_in_last_code(const struct sframe_walk *walk, unsigned long pc)
{
	return pc >= walk->code.start && pc < walk->code.end;
}

static inline struct sframe_frame sframe_frame_of_regs(const struct sframe_walk *walk)
{
	return (struct sframe_frame){
		.pc		= walk->regs.pc,
		.sp		= walk->regs.dwarf[SFRAME_ARCH_SP],
		.fp		= walk->regs.dwarf[SFRAME_ARCH_FP],
		.regs		= walk->regs.dwarf,
		.nr_regs	= SFRAME_ARCH_NR_REGS,
		.interrupted	= !walk->regs_are_callers,
	};
}

/* A guess must not lead to a wait, and nor must any address that comes of one. */
static inline void sframe_restore_patience(struct sframe_walk *walk)
{
	walk->memory->may_wait = walk->may_wait && !walk->has_guessed;
}

static inline void sframe_begin_guess(struct sframe_walk *walk)
{
	walk->has_guessed = true;
	sframe_restore_patience(walk);
}

#endif /* _SFRAME_STATE_H */
