/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The walker: a task's registers in, its return addresses out.
 */
#ifndef _SFRAME_WALK_H
#define _SFRAME_WALK_H

#include <linux/sframe_types.h>
#include <linux/stacktrace_end.h>

#include "arch.h"
#include "cache.h"

/**
 * struct sframe_code - an executable mapping
 * @start:        its first address
 * @end:          its end
 * @is_generated: it is anonymous or shared, as a JIT compiler's is
 */
struct sframe_code {
	unsigned long	start;
	unsigned long	end;
	bool		is_generated;
};

/* Who else would get the same rules from a table. */
enum sframe_constancy {
	SFRAME_CHANGEABLE,	/* Nobody: it may be another table in the next walk. */
	SFRAME_OWN_COPY,	/* This process, for as long as it is registered. */
	SFRAME_FILE_BYTES,	/* Its relatives too. */
};

/**
 * struct sframe_walk - the state of one walk; zero but for the first seven
 * @memory:            the task's
 * @regs:              of the topmost frame; later, of the last one that a signal stopped
 * @start_stack:       where exec left the stack pointer
 * @has_tables:        the process has registered any, besides the vDSO's
 * @probed:            the task has hit a uprobe
 * @at_function_start: the frame is in a uprobe's handler, with its return address on top
 * @may_wait:          the tracer has asked for a walk that waits for pages
 * @frame:             the frame that the walk has reached
 * @range:             the registered range that it met last
 * @mappings:          sframe_mappings_count(), from before @range was found
 * @table:             that range's header, if @header is %SFRAME_OK
 * @header:            the result of reading that, if @header_read
 * @header_read:       a look-up in @range has needed the header
 * @is_changeable:     @range's rules have turned out not to be for the cache
 * @rule_pc:           the last address for which a table gave a rule, or 0
 * @rule:              that rule
 * @code:              the executable mapping that it met last outside any range
 * @code_is_bare:      no registered range lies in it
 * @has_guessed:       it has tried to go on without a rule
 * @nr_guesses:        how many callers it has found without a rule
 * @nr_cached:         how many frames had their rule in the cache
 * @nr_switches:       how often it has gone on to a lower stack
 * @switch_mark:       where it did so one of those times
 * @ran_out:           it has used up its budget
 * @end:               why it ended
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
	struct sframe_range	range;
	unsigned int		mappings;
	struct sframe_table	table;
	enum sframe_status	header;
	bool			header_read;
	bool			is_changeable;
	unsigned long		rule_pc;
	struct sframe_rule	rule;
	struct sframe_code	code;
	bool			code_is_bare;
	bool			has_guessed;
	unsigned int		nr_guesses;
	unsigned int		nr_cached;
	unsigned int		nr_switches;
	unsigned long		switch_mark;
	bool			ran_out;
	unsigned int		end;
};

unsigned int sframe_walk(struct sframe_walk *walk, unsigned long *entries,
			 unsigned int max_entries);

/* What the walker asks about the task, besides its memory. */
bool sframe_find_range(unsigned long addr, struct sframe_range *range);
bool sframe_find_range_beneath(unsigned long addr, struct sframe_range *range);
bool sframe_has_range(unsigned long start, unsigned long end);
void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state);
bool sframe_find_code(unsigned long addr, struct sframe_code *code);
unsigned long sframe_entry_point(void);
unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp);
u64 sframe_generation(bool *is_private);
void sframe_keep_rules_private(void);
unsigned int sframe_mappings_count(void);
enum sframe_constancy sframe_table_constancy(const struct sframe_range *range,
					     unsigned int mappings);

/* And about the processor that it runs on. */
struct sframe_cache *sframe_get_cache(void);
void sframe_put_cache(void);

/* Check the header of @range's table. */
static inline enum sframe_status sframe_open_range(struct sframe_table *table,
						   struct sframe_memory *memory,
						   const struct sframe_range *range)
{
	enum sframe_status status;

	status = sframe_open(table, memory, range->table_start,
			     range->table_end - range->table_start);
	if (status == SFRAME_OK && table->abi != sframe_abi(SFRAME_ARCH_ABI))
		return SFRAME_BAD_ABI;
	return status;
}

#endif /* _SFRAME_WALK_H */
