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

/* A record that cannot be read counts as so many. */
#define SFRAME_RECORDS_PER_FAULT	8

/**
 * struct sframe_names - how far a walk has come in a runtime's records
 * @left:    how many more it may read.  Unless this is positive, the rest is not set.
 * @period:  see sframe_is_noted()
 * @runtime: what is lent; each RCU reader has to set this anew
 * @record:  the innermost one that no native frame has taken yet, or 0
 * @entry:   with %STACKTRACE_ENTRY_IN_FRAME, the next entry record if that is known; or 0
 */
struct sframe_names {
	int				left;
	u32				period;
	const struct stacktrace_runtime	*runtime;
	u64				record;
	u64				entry;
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

unsigned long *sframe_add_scopes(u64 pc, u32 flags, unsigned long *at, const unsigned long *last,
				 struct sframe_memory *memory);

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
	u64 function, position, mark, hash;

	if (!sframe_read_slot(window, record + runtime->function, &function) ||
	    !sframe_read_slot(window, record + runtime->position, &position))
		goto fault;
	function &= -(u64)SFRAME_WORD_SIZE;
	mark = function;
	if (!sframe_follow_path(window, &mark, runtime->marks))
		goto fault;
	if (!mark)
		return 0;

	hash = sframe_mix(runtime->salt ^ (function & runtime->address_mask), mark);
	for (unsigned int nr = 1; unlikely(nr < runtime->nr_marks); nr++) {
		mark = function;
		if (!sframe_follow_path(window, &mark, &runtime->marks[nr]))
			goto fault;
		hash = sframe_mix(hash, mark);
	}
	hash = sframe_mix(hash, 0);

	if (unlikely(!sframe_is_noted(hash, names->period))) {
		unsigned long state = sframe_pause_window();

		sframe_note_name(hash, names->period, function, memory);
		sframe_resume_window(state);
	}
	position -= function;
	return sframe_name_of(hash) + (position >> STACKTRACE_POSITION_BITS ? 0 : position);
fault:
	names->left -= SFRAME_RECORDS_PER_FAULT;
	return 0;
}

static __always_inline bool sframe_read_record(struct sframe_names *names,
					       const struct sframe_window *window, u64 record,
					       u64 *next, bool *is_entry)
{
	const struct stacktrace_runtime *runtime = names->runtime;
	u64 state;

	if (!record || --names->left <= 0 ||
	    !sframe_read_slot(window, record + runtime->state, &state))
		return false;
	*is_entry = (state & runtime->state_mask) == runtime->entry_state;
	return sframe_read_slot(window, record + runtime->next, next);
}

/*
 * Where the entry lies tells which frame is the host.  That holds in the host's prologue, and in
 * its cold part, so its code need only be known if the entry is more than @room records away.
 */
static __always_inline void sframe_seek_entry(struct sframe_names *names,
					      const struct sframe_window *window, unsigned int room)
{
	u64 record = names->record, next;
	bool is_entry;

	names->entry = 0;
	if (!(names->runtime->flags & STACKTRACE_ENTRY_IN_FRAME))
		return;
	for (; room-- && sframe_read_record(names, window, record, &next, &is_entry); record = next) {
		if (is_entry) {
			names->entry = record;
			return;
		}
	}
}

static __always_inline unsigned long *
sframe_add_records(struct sframe_names *names, const struct sframe_window *window,
		   unsigned long *at, const unsigned long *last, struct sframe_memory *memory)
{
	/* In registers, which the stores to the chain cannot touch. */
	struct sframe_names own = *names;
	bool is_entry;
	u64 next;

	for (; at < last; own.record = next) {
		u64 name;

		if (!sframe_read_record(&own, window, own.record, &next, &is_entry)) {
			own.record = 0;
			break;
		}
		if (!is_entry || !(own.runtime->flags & STACKTRACE_ENTRY_IN_FRAME)) {
			name = sframe_name_record(&own, window, own.record, memory);
			if (!name)
				continue;
			*++at = name;
		}
		if (is_entry) {
			own.record = next;
			break;
		}
	}
	sframe_seek_entry(&own, window, last - at);
	*names = own;
	return at;
}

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
		 const struct sframe_native *frame, unsigned long *at, const unsigned long *last,
		 struct sframe_memory *memory)
{
	const struct stacktrace_runtime *runtime = names->runtime;
	unsigned long state;
	u64 slot;

	if (sframe_is_host(names, frame)) {
		if (!(runtime->flags & STACKTRACE_RECORD_IS_FRAME))
			return sframe_add_records(names, window, at, last, memory);

		/* Until the frame has been built, the slot is its caller's, or is stale. */
		slot = frame->fp + runtime->function;
		if (slot >= frame->sp && slot < frame->end && --names->left > 0)
			*at = sframe_name_record(names, window, frame->fp, memory) ?: *at;
		return at;
	}
	if (likely(!sframe_in_range(&runtime->compiled, frame->pc)))
		return at;

	state = sframe_pause_window();
	at = sframe_add_scopes(frame->pc, frame->flags, at, last, memory);
	sframe_resume_window(state);
	return at;
}

#endif /* _SFRAME_NAMES_H */
