// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For a full step: find an address's region and its rule, and keep them for the next frame.
 */
#include "../registered.h"
#include "walk.h"

/* What these take of a walk's budget, besides their reads. */
#define COST_STAMP	60
#define COST_LOOKUP	300
#define COST_OF_COPY	500
#define COST_WAIT	10000

static bool find_region(struct sframe_walk *walk, unsigned long pc)
{
	struct sframe_steps *steps = &walk->steps;

	sframe_spend(walk->memory, COST_STAMP);
	sframe_take_stamp(&steps->stamp);
	steps->opened = NULL;
	if (!sframe_find_region(&steps->region, pc, walk->memory)) {
		steps->region.span.end = 0;
		return false;
	}
	walk->has_tables |= !!steps->region.loan;
	return true;
}

/* Return NULL if @pc is no code.  Only this file may follow the pointers in the result. */
const struct sframe_region *sframe_region_at(struct sframe_walk *walk, unsigned long pc)
{
	const struct sframe_region *last = &walk->steps.region;

	return sframe_in_span(&last->span, pc) || find_region(walk, pc) ? last : NULL;
}

/* Under RCU, return source number @nr for @pc, or NULL.  A walk that waits leaves RCU between. */
static const struct sframe_source *get_source(struct sframe_walk *walk, unsigned long pc,
					      unsigned int nr)
{
	const struct sframe_region *region = &walk->steps.region;

	if (!(sframe_in_span(&region->span, pc) && sframe_is_stamp_valid(&walk->steps.stamp)) &&
	    !find_region(walk, pc))
		return NULL;
	return nr < region->nr_sources ? &region->sources[nr] : NULL;
}

/* What a look-up is for: @rule, or else @saves. */
struct question {
	unsigned long		pc;
	struct sframe_rule	*rule;
	struct sframe_saves	*saves;
};

static enum sframe_status ask_table(const struct sframe_table *table,
				    const struct sframe_source *source,
				    const struct question *question)
{
	u64 pc = question->pc - source->origin + table->start;

	if (question->rule)
		return sframe_lookup(table, pc, question->rule);
	return sframe_lookup_saves(table, pc, question->saves) ? SFRAME_OK : SFRAME_NO_ENTRY;
}

static enum sframe_status ask_copy(struct sframe_walk *walk, const struct sframe_source *source,
				   const struct question *question)
{
	struct sframe_table table = source->copy->table;

	sframe_spend(walk->memory, COST_OF_COPY);
	table.memory = walk->memory;
	return ask_table(&table, source, question);
}

/* Such a table can change, so no verdict on its header outlasts the walk. */
static enum sframe_status open_header(struct sframe_walk *walk, const struct sframe_source *source)
{
	struct sframe_steps *steps = &walk->steps;
	enum sframe_status status;

	if (steps->opened == source)
		return SFRAME_OK;
	sframe_spend(walk->memory, COST_LOOKUP);
	walk->memory->table = source->place;
	if (walk->memory->may_wait)
		walk->memory->table.mapping = NULL;

	status = sframe_open(&steps->header, walk->memory, source->place.addr, source->place.size);
	if (status == SFRAME_OK && steps->header.abi != sframe_abi(SFRAME_ARCH_ABI))
		status = SFRAME_BAD_ABI;
	steps->opened = status == SFRAME_OK ? source : NULL;

	rcu_read_lock();
	if (status != SFRAME_TABLE_FAULT && sframe_is_stamp_valid(&steps->stamp))
		WRITE_ONCE(*source->state, steps->opened ? SFRAME_TABLE_OK : SFRAME_TABLE_BAD);
	rcu_read_unlock();
	return status;
}

/* Call this under RCU, which it leaves meanwhile if it may wait for the task's own pages. */
static enum sframe_status ask_in_place(struct sframe_walk *walk, const struct sframe_source *source,
				       const struct question *question)
{
	const bool may_wait = walk->steps.may_wait && source->place.is_mapped;
	enum sframe_status status;

	if (may_wait)
		rcu_read_unlock();
	walk->memory->may_wait = may_wait;
	status = open_header(walk, source) ?: ask_table(&walk->steps.header, source, question);
	sframe_restore_patience(walk);
	if (may_wait)
		rcu_read_lock();
	return status;
}

/* Return false if there is no source number @nr. */
static bool ask_source(struct sframe_walk *walk, unsigned int nr, const struct question *question,
		       enum sframe_status *status)
{
	const struct sframe_source *source;

	sframe_spend(walk->memory, COST_LOOKUP);
	rcu_read_lock();
	source = get_source(walk, question->pc, nr);
	if (source)
		*status = (source->copy ? ask_copy : ask_in_place)(walk, source, question);
	rcu_read_unlock();
	return source;
}

/* No page fault can bring in a stored table, which is not mapped. */
static bool wait_for_stored(struct sframe_walk *walk, unsigned int nr, unsigned long pc)
{
	const struct sframe_source *source = &walk->steps.region.sources[nr];

	if (!SFRAME_HAS_REGISTRY || !walk->steps.may_wait || source->copy ||
	    source->place.is_mapped || !sframe_afford(walk->memory, COST_WAIT))
		return false;
	sframe_wait_for_stored(pc);
	return true;
}

/* Ask a lender for the rule at @pc: that of the walk's frame, or of a call further up. */
void sframe_report_miss(struct sframe_walk *walk, unsigned long pc)
{
	const struct sframe_frame *frame = &walk->frame;
	const bool is_return = !frame->interrupted || pc != frame->pc;
	struct sframe_window window;
	u64 caller = 0;

	if (walk->memory->budget <= 0)
		return;
	if (!is_return && !SFRAME_ARCH_CALL_SIZE) {
		caller = sframe_arch_strip(walk->link);
	} else if (!is_return && sframe_open_window(&window, walk->memory)) {
		if (!sframe_read_window(&window, frame->sp, &caller))
			caller = 0;
		sframe_close_window();
	}
	sframe_note_miss(pc, caller, is_return ? STACKTRACE_MISS_RETURN : 0, walk->memory);
}

/* Any address but the frame's is looked up only on suspicion, and may be of no instruction. */
static enum sframe_status ask_page(struct sframe_walk *walk, const struct question *question)
{
	enum sframe_status status = SFRAME_NO_ENTRY;
	struct sframe_checked page;

	rcu_read_lock();
	if (walk->memory->budget > 0 && sframe_find_page_table(&page, question->pc, walk->memory))
		status = ask_copy(walk, &(struct sframe_source){ page.copy, page.origin },
				  question);
	else if (question->pc == sframe_lookup_pc(&walk->frame))
		sframe_report_miss(walk, question->pc);
	rcu_read_unlock();
	return status;
}

/* Return the first answer, or else why the last table has none. */
static enum sframe_status ask(struct sframe_walk *walk, const struct question *question)
{
	enum sframe_status status = SFRAME_NO_ENTRY;

	if (!sframe_region_at(walk, question->pc))
		return status;
	for (unsigned int nr = 0; nr < walk->steps.region.nr_sources; nr++) {
		if (!ask_source(walk, nr, question, &status))
			break;
		if (status == SFRAME_TABLE_FAULT && wait_for_stored(walk, nr, question->pc))
			ask_source(walk, nr, question, &status);
		if (sframe_is_answer(status))
			break;
	}
	if (status == SFRAME_NO_ENTRY && walk->steps.region.is_watched)
		return ask_page(walk, question);
	return status;
}

/* As sframe_lookup(), in whichever tables describe @pc. */
enum sframe_status sframe_look_up(struct sframe_walk *walk, unsigned long pc,
				  struct sframe_rule *rule)
{
	struct sframe_steps *steps = &walk->steps;

	if (!pc || pc != steps->rule_pc) {
		steps->rule_status = ask(walk, &(struct question){ pc, .rule = &steps->rule });
		steps->rule_pc = sframe_is_answer(steps->rule_status) ? pc : 0;
	}
	*rule = steps->rule;
	return steps->rule_status;
}

/* The same for sframe_lookup_saves(). */
bool sframe_look_up_saves(struct sframe_walk *walk, unsigned long pc, struct sframe_saves *saves)
{
	return ask(walk, &(struct question){ pc, .saves = saves }) == SFRAME_OK;
}
