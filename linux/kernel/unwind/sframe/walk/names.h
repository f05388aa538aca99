/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Put names into a chain, for the interpreted and inlined functions that a native frame runs.
 *
 * A lender has said where the runtime keeps a record for each such frame.  A name is a hash of
 * the marks of the record's function, so another function at the same address gets another.
 * Names come after their native frame, or in its place if that is the function's own.
 *
 * The records are hostile input.  All of this is in a window of user access, and so is inline.
 */
#ifndef _SFRAME_NAMES_H
#define _SFRAME_NAMES_H

#include <linux/sframe_rule.h>

#include "../tables/notes.h"

/**
 * struct sframe_names - how far a walk has come in a runtime's records
 * @runtime: what is lent; each RCU reader has to set this anew.  If it is NULL, no more is set.
 * @budget:  for the records, apart from that of the walk
 * @cost:    what one takes of that
 * @period:  see sframe_is_noted()
 * @record:  the innermost one that has not been read, or 0
 * @entry:   with %STACKTRACE_ENTRY_IN_FRAME, the entry that is next to find its host; or 0
 * @nr_held: how many names wait for their host.  They are at the end of the chain's room, in
 *           reverse, where other frames overwrite only those that would not fit.
 */
struct sframe_names {
	const struct stacktrace_runtime	*runtime;
	int				budget;
	int				cost;
	u32				period;
	u64				record;
	u64				entry;
	unsigned int			nr_held;
};

/**
 * struct sframe_native - a frame that a walk has recorded, and stepped from
 * @pc:    the address by which its rule was looked up
 * @sp:    where the frame begins
 * @end:   where its caller's does
 * @fp:    its frame pointer
 * @flags: for a miss at @pc
 */
struct sframe_native {
	u64	pc;
	u64	sp;
	u64	end;
	u64	fp;
	u32	flags;
};

/* names.c; as sframe_add_names(), outside a window. */
unsigned long *sframe_add_held(struct sframe_names *names, unsigned long *at, unsigned long *last,
			       struct sframe_memory *memory);
unsigned long *sframe_add_scopes(u64 pc, u32 flags, unsigned long *at, const unsigned long *last,
				 struct sframe_memory *memory);

static __always_inline bool sframe_afford_record(struct sframe_names *names)
{
	return (names->budget -= names->cost) >= 0;
}

static __always_inline bool sframe_in_range(const struct stacktrace_range *range, u64 addr)
{
	return addr < range->end && addr >= range->start;
}

static __always_inline bool sframe_follow_path(const struct sframe_window *window, u64 *value,
					       const struct stacktrace_path *path)
{
	if (!sframe_follow_pointers(window, value, path->offsets, path->nr_loads))
		return false;
	*value &= path->mask;
	return true;
}

/* Return the name for @record, or 0. */
static __always_inline u64 sframe_name_record(struct sframe_names *names,
					      const struct sframe_window *window, u64 record,
					      struct sframe_memory *memory)
{
	const struct stacktrace_runtime *runtime = names->runtime;
	const struct stacktrace_path *first = runtime->marks;
	u64 function, position, mark, hash;

	if (!sframe_read_slot(window, record + runtime->function, &function) ||
	    !sframe_read_slot(window, record + runtime->position, &position))
		goto fault;
	function &= -(u64)SFRAME_WORD_SIZE;
	if (!function)
		return 0;

	/* Most often this one load is all. */
	if (!sframe_read_slot(window, function + first->offsets[0], &mark) ||
	    (unlikely(first->nr_loads > 1) &&
	     !sframe_follow_pointers(window, &mark, first->offsets + 1, first->nr_loads - 1)))
		goto fault;
	mark &= first->mask;
	if (!mark)
		return 0;

	hash = sframe_mix(sframe_mix(0, runtime->salt ^ (function & runtime->address_mask)), mark);
	for (unsigned int nr = 1; unlikely(nr < runtime->nr_marks); nr++) {
		mark = function;
		if (!sframe_follow_path(window, &mark, &runtime->marks[nr]))
			goto fault;
		hash = sframe_mix(hash, mark);
	}

	if (unlikely(!sframe_is_noted(hash, names->period))) {
		sframe_close_window();
		sframe_note_name(hash, names->period, function, memory);
		sframe_reopen_window();
	}
	position -= function;
	return sframe_name_of(hash) + (position >> STACKTRACE_POSITION_BITS ? 0 : position);
fault:
	names->budget -= SFRAME_COST_FAULT;
	return 0;
}

/*
 * Where the entry lies tells the host even in its prologue, and in parts of it that the lender does
 * not know of.  So its code counts only if the entry is too far away, or lies elsewhere.
 */
static __always_inline bool sframe_is_host(const struct sframe_names *names,
					   const struct sframe_native *frame)
{
	if (names->entry)
		return names->entry < frame->end && names->entry >= frame->sp;
	return sframe_in_range(&names->runtime->hosts[0], frame->pc) ||
	       sframe_in_range(&names->runtime->hosts[1], frame->pc);
}

/* The address of @frame is @at, and the chain has room up to @last.  Return its new last word. */
static __always_inline unsigned long *
sframe_add_names(struct sframe_names *names, const struct sframe_window *window,
		 const struct sframe_native *frame, unsigned long *at, unsigned long *last,
		 struct sframe_memory *memory)
{
	const struct stacktrace_runtime *runtime = names->runtime;
	const bool is_host = sframe_is_host(names, frame);

	if (is_host && runtime->flags & STACKTRACE_RECORD_IS_FRAME) {
		const u64 slot = frame->fp + runtime->function;

		/* Until the frame has been built, the slot is its caller's, or is stale. */
		if (slot >= frame->sp && slot < frame->end && sframe_afford_record(names))
			*at = sframe_name_record(names, window, frame->fp, memory) ?: *at;
		return at;
	}
	if (likely(!is_host && !sframe_in_range(&runtime->compiled, frame->pc)))
		return at;

	sframe_close_window();
	at = is_host ? sframe_add_held(names, at, last, memory) :
		       sframe_add_scopes(frame->pc, frame->flags, at, last, memory);
	sframe_reopen_window();
	return at;
}

#endif /* _SFRAME_NAMES_H */
