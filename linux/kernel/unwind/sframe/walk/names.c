// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The part of names.h that is outside a window: lists of records, compiled code, and the full step.
 */
#include "walk.h"

/* What these take of a walk's budget, and then of that for records. */
#define COST_NAMES	300
#define COST_RECORD	80
#define COST_MARK	20
#define COST_LOAD	12

static int cost_of_record(const struct stacktrace_runtime *runtime)
{
	int cost = COST_RECORD;

	for (unsigned int nr = 0; nr < runtime->nr_marks; nr++)
		cost += COST_MARK + runtime->marks[nr].nr_loads * COST_LOAD;
	return cost;
}

static u64 find_first_record(const struct stacktrace_runtime *runtime, struct sframe_memory *memory)
{
	struct sframe_window window;
	u64 record = 0;

	if (!sframe_open_window(&window, memory))
		return 0;
	for (unsigned int nr = 0; nr < 2 && !record && runtime->heads[nr].nr_loads; nr++) {
		record = runtime->origin ?: memory->thread;
		if (!sframe_follow_path(&window, &record, &runtime->heads[nr]))
			record = 0;
	}
	sframe_close_window();
	return record;
}

/* Read the records for the next host.  Their names can have the room after @at. */
static noinline_for_stack void hold_names(struct sframe_names *names, const unsigned long *at,
					  unsigned long *last, struct sframe_memory *memory)
{
	const struct stacktrace_runtime *runtime = names->runtime;
	u64 record = names->record, next = 0, state, name;
	unsigned long *free = last;
	struct sframe_window window;

	names->entry = 0;
	names->nr_held = 0;
	if (!sframe_open_window(&window, memory))
		return;
	for (; record && free > at && sframe_afford_record(names); record = next) {
		bool is_entry;

		next = 0;
		if (!sframe_read_slot(&window, record + runtime->state, &state) ||
		    !sframe_read_slot(&window, record + runtime->next, &next))
			break;
		is_entry = (state & runtime->state_mask) == runtime->entry_state;
		if (unlikely(is_entry) && runtime->flags & STACKTRACE_ENTRY_IN_FRAME) {
			names->entry = record;
			break;
		}
		name = sframe_name_record(names, &window, record, memory);
		if (unlikely(!name))
			continue;
		*free-- = name;
		if (unlikely(is_entry))
			break;
	}
	sframe_close_window();
	names->record = next;
	names->nr_held = last - free;
}

unsigned long *sframe_add_held(struct sframe_names *names, unsigned long *at, unsigned long *last,
			       struct sframe_memory *memory)
{
	unsigned long *const end = at + min((long)names->nr_held, last - at);

	for (unsigned long *from = last; ++at <= end && at < from; from--) {
		const unsigned long other = *at;

		*at = *from;
		*from = other;
	}
	hold_names(names, end, last, memory);
	return end;
}

/* Have @walk add names to @entries, if a runtime is lent for the process; or else ask for one. */
void sframe_begin_names(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries,
			int budget, u32 period)
{
	struct sframe_names *names = &walk->names;

	sframe_spend(walk->memory, COST_NAMES);
	rcu_read_lock();
	*names = (struct sframe_names){ sframe_find_runtime(), budget, .period = period };
	if (names->runtime) {
		names->cost = cost_of_record(names->runtime);
		names->record = find_first_record(names->runtime, walk->memory);
		hold_names(names, entries, entries + max_entries - 1, walk->memory);
	} else {
		sframe_note_miss(0, walk->memory->thread, STACKTRACE_MISS_RUNTIME, walk->memory);
	}
	rcu_read_unlock();
}

/* Put the functions that were compiled into the code at @pc in the place of that address. */
unsigned long *sframe_add_scopes(u64 pc, u32 flags, unsigned long *at, const unsigned long *last,
				 struct sframe_memory *memory)
{
	unsigned long *next = at;
	struct sframe_checked page;

	if (!sframe_find_page_table(&page, pc, memory) || !page.scopes) {
		sframe_note_miss(pc, 0, flags | STACKTRACE_MISS_SCOPE, memory);
		return at;
	}
	for (u64 nr = page.check->scope; nr && next <= last; nr = page.scopes[nr].caller)
		*next++ = page.scopes[nr].name;
	return next == at ? at : next - 1;
}

/* A full step has just left @callee, which is the first of @entries.  Return how many it takes. */
unsigned int sframe_name_frame(struct sframe_walk *walk, const struct sframe_frame *callee,
			       unsigned long *entries, unsigned int room)
{
	const struct sframe_native frame = {
		sframe_lookup_pc(callee), callee->sp, walk->frame.sp, callee->fp,
		callee->interrupted ? 0 : STACKTRACE_MISS_RETURN
	};
	struct sframe_names *names = &walk->names;
	unsigned long *at = entries;
	struct sframe_window window;

	if (!names->runtime)
		return 1;
	sframe_spend(walk->memory, COST_NAMES);
	rcu_read_lock();
	names->runtime = sframe_find_runtime();
	if (names->runtime && sframe_open_window(&window, walk->memory)) {
		at = sframe_add_names(names, &window, &frame, at, entries + room - 1, walk->memory);
		sframe_close_window();
	}
	rcu_read_unlock();
	return at - entries + 1;
}
