// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The part of names.h that is outside a window: the start, compiled code, and the full step.
 */
#include "walk.h"

/* A record is read twice at most, and some have no name.  Besides the budget, this bounds a walk. */
#define RECORDS_PER_ENTRY	2
#define SPARE_RECORDS		64

#define COST_NAMES		300

static bool find_first_record(struct sframe_names *names, const struct sframe_window *window,
			      u64 thread)
{
	const struct stacktrace_runtime *runtime = names->runtime;

	names->record = 0;
	for (unsigned int nr = 0; nr < 2 && !names->record && runtime->heads[nr].nr_loads; nr++) {
		names->record = runtime->origin ?: thread;
		if (!sframe_follow_path(window, &names->record, &runtime->heads[nr]))
			return false;
	}
	return true;
}

/* Have @walk add names, if a runtime is lent for the process; or else ask for one. */
void sframe_begin_names(struct sframe_walk *walk, unsigned int max_entries, u32 period)
{
	struct sframe_names *names = &walk->names;
	struct sframe_window window;

	sframe_spend(walk->memory, COST_NAMES);
	rcu_read_lock();
	names->runtime = sframe_find_runtime();
	if (!names->runtime) {
		sframe_note_miss(0, walk->memory->thread, STACKTRACE_MISS_RUNTIME, walk->memory);
	} else if (sframe_open_window(&window, walk->memory)) {
		names->left = RECORDS_PER_ENTRY * max_entries + SPARE_RECORDS;
		names->period = period;
		if (find_first_record(names, &window, walk->memory->thread))
			sframe_seek_entry(names, &window, max_entries);
		else
			names->left = 0;
		sframe_close_window();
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

	if (names->left <= 0)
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
