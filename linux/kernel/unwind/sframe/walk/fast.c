// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The fast path: take a walk up the stack for as long as nothing is unusual.
 *
 * Nearly every frame of nearly every walk is recorded here, by a cached rule or by its
 * frame pointer.  The loop is a short cut, and never a judge: it takes a step only if
 * the full step would take the same one, and believe it.
 *
 * All that run() calls is in a window of user access, and so has to be inline.
 */
#include "../cache/cache.h"
#include "walk.h"

/* What these take of a walk's budget. */
#define COST_FAST_PATH	200
#define COST_FRAME	50

struct pointers {
	u64	sp;
	u64	fp;
};

/**
 * struct loop - the part of a walk that is meant to stay in registers
 * @walk:      the rest, whose frame is the first until the loop is over
 * @cache:     the CPU's cache
 * @window:    for reading the task's memory
 * @first:     where its first address goes
 * @next:      where that of @frame is, unless this is @end
 * @end:       the end of the room
 * @limit:     from where on a step needs care: the last room, or NULL once a caller has to
 *             look like one
 * @frame:     the frame that it has reached, which is believed
 * @caller:    where a step from that has led
 * @caller_pc: the address of that
 * @region:    the one in which it has last looked for a rule
 * @start:     the first return address in that
 * @last:      the offset of the last one from there
 * @origin:    how far a return address in that is from the offset of its rule
 * @id:        that of @region
 * @is_guess:  @caller comes of a guess
 * @has_names: frames get names.  This is a constant, for which the loop is compiled twice.
 */
struct loop {
	struct sframe_walk			*walk;
	struct sframe_cache			*cache;
	struct sframe_window			window;
	unsigned long				*first;
	unsigned long				*next;
	unsigned long				*end;
	unsigned long				*limit;
	struct pointers				frame;
	struct pointers				caller;
	u64					caller_pc;
	const struct sframe_cached_region	*region;
	u64					start;
	u64					last;
	u64					origin;
	u64					id;
	bool					is_guess;
	bool					has_names;
};

/* What the cache lacks for the caller, if that is why the loop has stopped. */
enum miss {
	NO_MISS,
	REGION_MISS,
	RULE_MISS,
};

static __always_inline bool read_word(const struct loop *l, u64 addr, u64 *word)
{
	return likely(sframe_read_slot(&l->window, addr, word));
}

/* No sum of a walk's offsets can make such a one wrap around. */
static __always_inline bool is_stack_pointer(u64 sp)
{
	return !(sp % SFRAME_WORD_SIZE) && (s64)sp >= 0;
}

static __always_inline bool is_interrupted(const struct loop *l)
{
	return l->next == l->first && l->walk->frame.interrupted;
}

static __always_inline void enter_region(struct loop *l, const struct sframe_cached_region *region)
{
	l->region = region;
	l->start = region->start + 1;
	l->last = region->last;
	l->origin = region->origin + 1;
	l->id = region->id;
	if (region->loan)
		l->walk->has_tables = true;
}

static __always_inline bool is_bare(const struct loop *l)
{
	return l->region->is_bare;
}

/* Can @pc, in the loop's region, be neither a pointer to a function nor a trampoline? */
static __always_inline bool is_plain_return(const struct loop *l, u64 pc)
{
	return is_bare(l) &&
	       (!sframe_is_aligned(pc) || (l->region->is_generated && !l->walk->probed));
}

static __always_inline bool may_be_sigreturn(const struct loop *l, u64 pc)
{
	u64 code;

	return !read_word(l, pc, &code) || sframe_arch_may_be_sigreturn(code);
}

/* The trampoline of uprobes is aligned, and can lie right above any other code. */
static __always_inline bool follows_call(const struct loop *l, u64 pc)
{
	u64 code;

	return !(l->walk->probed && is_bare(l)) &&
	       read_word(l, pc - sizeof(code), &code) && sframe_arch_ends_in_call(pc, code);
}

static __always_inline bool read_fp(struct loop *l, const struct sframe_cached_rule *rule, u64 base)
{
	l->caller.fp = l->frame.fp;
	return !rule->saves_fp || read_word(l, base + rule->fp_offset, &l->caller.fp);
}

static __always_inline bool read_saved(struct loop *l, const struct sframe_cached_rule *rule,
				       u64 base)
{
	if (!read_word(l, base + rule->ra_offset, &l->caller_pc))
		return false;
	l->caller_pc = sframe_arch_strip(l->caller_pc);
	return read_fp(l, rule, base);
}

static __always_inline bool step_by_sp(struct loop *l, const struct sframe_cached_rule *rule)
{
	l->caller.sp = l->frame.sp + rule->sp_offset;
	return !(SFRAME_ARCH_GUESS_LOSES_SP && l->walk->frame.sp_is_bound) &&
	       read_saved(l, rule, l->frame.sp);
}

static __always_inline bool step_by_fp(struct loop *l, const struct sframe_cached_rule *rule,
				       u8 kind)
{
	u64 fp = l->frame.fp, sp = fp + rule->sp_offset;

	if (fp < l->frame.sp ||
	    (kind == SFRAME_BY_SLOTS && (!read_word(l, sp, &sp) || sp <= fp)))
		return false;
	l->caller.sp = sp;
	return sp > l->frame.sp && is_stack_pointer(sp) && read_saved(l, rule, fp);
}

/* If the code has changed, the full step notes the miss. */
static __always_inline bool step_if_unchanged(struct loop *l, struct sframe_cached_rule *rule)
{
	const struct sframe_cached_check *check = &l->cache->checks[rule - l->cache->rules];
	const u64 pc = rule->offset + l->origin - 1;
	const u8 kind = rule->kind - SFRAME_CHECKED;

	if (likely(sframe_passes(&l->window, pc, check->witness, check->digest)))
		return kind == SFRAME_BY_SP ? step_by_sp(l, rule) : step_by_fp(l, rule, kind);
	rule->id = 0;
	return false;
}

/* Hand-written code has a leaf's rule whatever it does, so special.c has a say in these. */
static __always_inline bool step_by_link(struct loop *l, const struct sframe_cached_rule *rule)
{
	const struct sframe_walk *walk = l->walk;

	l->caller.sp = l->frame.sp + rule->sp_offset;
	l->caller_pc = sframe_arch_strip(walk->link);
	return walk->link && !walk->nr && l->next == l->first && l->frame.sp != walk->start_stack &&
	       !may_be_sigreturn(l, *l->next) && read_fp(l, rule, l->frame.sp);
}

static __always_inline bool follow_guess(struct loop *l)
{
	struct sframe_frame frame = { .sp = l->frame.sp, .fp = l->frame.fp };

	if (!sframe_arch_follow_guess(&l->window, &frame))
		return false;
	l->caller_pc = sframe_arch_strip(frame.pc);
	l->caller.sp = frame.sp;
	l->caller.fp = SFRAME_ARCH_GUESS_LOSES_FP ? 0 : frame.fp;
	return true;
}

/* Go from one ordinary return to the next in the same region, and leave room for one more. */
static __always_inline void run_through_bare_code(struct loop *l)
{
	unsigned long *const first = l->next, *const last = l->end - 1;
	const u64 start_stack = l->walk->start_stack;

	while (l->next < last && !sframe_arch_is_first_frame(start_stack - l->frame.sp, false) &&
	       follow_guess(l) && l->caller_pc - l->start <= l->last &&
	       (is_plain_return(l, l->caller_pc) ||
		(follows_call(l, l->caller_pc) && !may_be_sigreturn(l, l->caller_pc)))) {
		l->frame = l->caller;
		*++l->next = l->caller_pc;
	}
	l->walk->nr_guesses += l->next - first;
	l->walk->frame.sp_is_bound |= SFRAME_ARCH_GUESS_LOSES_SP && l->next != first;
}

/* Could the frame, which has no rule, be one that the full step knows by sight? */
static __always_inline bool may_be_special(const struct loop *l)
{
	if (is_interrupted(l))
		return !is_bare(l) || l->walk->probed || may_be_sigreturn(l, *l->next);
	return !(l->walk->nr_guesses && is_plain_return(l, *l->next)) &&
	       may_be_sigreturn(l, *l->next);
}

/* Record the frame as the last.  Return false, since there is no step to take. */
static __always_inline bool finish(struct loop *l)
{
	l->walk->status = SFRAME_OUTERMOST;
	l->next++;
	return false;
}

static __always_inline bool is_foot(const struct loop *l)
{
	return sframe_is_foot(l->walk->start_stack - l->frame.sp, l->frame.fp, is_interrupted(l));
}

static __always_inline bool step_without_rule(struct loop *l)
{
	if (!l->region->is_final)
		return false;
	if (!is_foot(l)) {
		if (may_be_special(l))
			return false;
		if (l->id == SFRAME_BARE && l->walk->nr_guesses && !is_interrupted(l) &&
		    !l->has_names)
			run_through_bare_code(l);
	}
	if (is_foot(l)) {
		l->walk->nr_cached--;
		return finish(l);
	}
	l->is_guess = true;
	l->limit = NULL;
	return follow_guess(l);
}

/* Fill in the caller of the frame, whose rule is @rule. */
static __always_inline bool step(struct loop *l, struct sframe_cached_rule *rule)
{
	if (likely(rule->kind == SFRAME_BY_SP))
		return step_by_sp(l, rule);
	if (rule->kind <= SFRAME_BY_SLOTS)
		return step_by_fp(l, rule, rule->kind);
	if (rule->kind >= SFRAME_CHECKED)
		return step_if_unchanged(l, rule);
	if (!SFRAME_ARCH_CALL_SIZE && rule->kind == SFRAME_BY_LINK)
		return step_by_link(l, rule);
	if (rule->kind == SFRAME_NO_CALLER)
		return finish(l);
	return rule->kind == SFRAME_NO_RULE && step_without_rule(l);
}

/*
 * Go from the frame's @rule to its caller's.
 *
 * Most callers are the same as last time.  Going by the hint, the processor can fetch
 * one rule after another without waiting for the stack.
 */
static __always_inline enum miss recall_caller(struct loop *l, struct sframe_cached_rule **rule)
{
	struct sframe_cached_rule *callee = *rule;
	u64 offset;

	if (unlikely(l->caller_pc - l->start > l->last)) {
		const struct sframe_cached_region *region;

		region = sframe_recall_region(l->cache, l->caller_pc - 1);
		if (!region)
			return REGION_MISS;
		enter_region(l, region);
	}

	offset = l->caller_pc - l->origin;
	*rule = sframe_hinted_caller(l->cache, callee);
	if (likely((*rule)->offset == offset) && likely((*rule)->id == l->id))
		return NO_MISS;

	*rule = sframe_recall_rule(l->cache, l->id, offset, false);
	if (!*rule)
		return RULE_MISS;
	if (l->id != SFRAME_BARE)
		sframe_hint_at_caller(l->cache, callee, *rule);
	return NO_MISS;
}

static __always_inline void add_names(struct loop *l)
{
	const bool is_return = !is_interrupted(l);
	const struct sframe_native frame = {
		*l->next - is_return, l->frame.sp, l->caller.sp, l->frame.fp,
		is_return ? STACKTRACE_MISS_RETURN : 0
	};

	if (l->walk->names.runtime)
		l->next = sframe_add_names(&l->walk->names, &l->window, &frame, l->next, l->end - 1,
					   l->walk->memory);
}

/* Go on to the caller, which is in the loop's region.  Return whether it is to be recorded. */
static __always_inline bool arrive(struct loop *l)
{
	if (l->has_names || unlikely(l->next >= l->limit)) {
		if (!l->limit) {
			if (!is_plain_return(l, l->caller_pc) && !follows_call(l, l->caller_pc))
				return false;
			l->walk->nr_guesses += l->is_guess;
			if (SFRAME_ARCH_GUESS_LOSES_SP)
				l->walk->frame.sp_is_bound = l->is_guess;
			l->is_guess = false;
		}
		if (l->has_names)
			add_names(l);
		if (l->next + 1 == l->end) {
			l->next++;
			return false;
		}
	}
	l->frame = l->caller;
	*++l->next = l->caller_pc;
	return true;
}

/* Go on from the frame's @rule. */
static __always_inline enum miss run(struct loop *l, struct sframe_cached_rule *rule)
{
	enum miss miss;

	do {
		if (unlikely(!step(l, rule)))
			return NO_MISS;
		miss = recall_caller(l, &rule);
	} while (likely(!miss) && likely(arrive(l)));
	return miss;
}

static struct sframe_cached_rule *rule_in(struct sframe_walk *walk, struct sframe_cache *cache,
					  const struct sframe_copy *copy, u64 origin, u64 pc,
					  bool is_topmost)
{
	const struct sframe_cached_region table = {
		.origin = origin, .id = copy->id, .copy = copy
	};
	struct sframe_cached_rule *rule;

	rule = sframe_recall_rule(cache, table.id, pc - origin, is_topmost);
	if (rule)
		return rule;
	rule = sframe_cache_rule(cache, &table, pc, is_topmost, walk->memory);
	walk->nr_cached -= rule && rule->kind < SFRAME_NO_RULE;
	return rule;
}

/* The rule for a topmost frame always comes this way, since its check is not for all of its row. */
static noinline_for_stack struct sframe_cached_rule *
watched_rule(struct sframe_walk *walk, struct sframe_cache *cache,
	     const struct sframe_cached_region *region, u64 pc, bool is_topmost)
{
	struct sframe_checked page = {};
	struct sframe_cached_rule *rule;

	rule = region->copy ? rule_in(walk, cache, region->copy, region->origin, pc, is_topmost) :
			      sframe_recall_rule(cache, SFRAME_BARE, 0, false);
	if (rule && rule->kind == SFRAME_NO_RULE) {
		if (walk->memory->budget <= 0)
			return NULL;
		if (sframe_find_page_table(&page, pc, walk->memory))
			rule = rule_in(walk, cache, page.copy, page.origin, pc, is_topmost);
		else
			sframe_report_miss(walk, pc);
	}
	if (!rule || rule->kind > SFRAME_BY_SLOTS || is_topmost)
		return rule;
	return sframe_cache_watched(cache, region, pc, *rule, page.check);
}

/* Return NULL if the region's table has no copy, or if the budget has gone. */
static __always_inline struct sframe_cached_rule *fill_rule(struct loop *l, u64 pc, bool is_topmost)
{
	struct sframe_cached_rule *rule = NULL;

	if (l->region->is_watched)
		return watched_rule(l->walk, l->cache, l->region, pc, is_topmost);
	if (l->region->copy)
		rule = sframe_cache_rule(l->cache, l->region, pc, is_topmost, l->walk->memory);
	l->walk->nr_cached -= rule && rule->kind < SFRAME_NO_RULE;
	return rule;
}

static __always_inline void run_and_fill(struct loop *l, u64 pc, bool is_topmost)
{
	const struct sframe_cached_region *region;
	struct sframe_cached_rule *rule;
	enum miss miss;

	region = sframe_recall_region(l->cache, pc) ?:
		 sframe_cache_region(l->cache, pc, l->walk->memory);
	if (!region)
		return;
	enter_region(l, region);
	rule = sframe_recall_rule(l->cache, l->id, pc + 1 - l->origin, is_topmost) ?:
	       fill_rule(l, pc, is_topmost);

	for (miss = NO_MISS; sframe_open_window(&l->window, l->walk->memory);) {
		miss = (!miss || arrive(l)) && rule ? run(l, rule) : NO_MISS;
		sframe_close_window();
		if (!miss)
			return;

		pc = l->caller_pc - 1;
		rule = NULL;
		if (miss == REGION_MISS) {
			region = sframe_cache_region(l->cache, pc, l->walk->memory);
			if (!region)
				return;
			enter_region(l, region);
			rule = sframe_recall_rule(l->cache, l->id, pc + 1 - l->origin, false);
		}
		rule = rule ?: fill_rule(l, pc, false);
	}
}

static __always_inline void walk_fast(struct sframe_walk *walk, unsigned long *entries,
				      unsigned int max_entries, bool has_names)
{
	const unsigned int nr_guesses = walk->nr_guesses, nr_cached = walk->nr_cached;
	struct sframe_frame *frame = &walk->frame;
	struct loop l = { .walk = walk, .has_names = has_names };
	int nr;

	l.cache = is_stack_pointer(frame->sp) ? sframe_get_cache() : NULL;
	if (!l.cache)
		return;

	if (has_names)
		walk->names.runtime = sframe_find_runtime();
	l.first = entries + walk->nr;
	l.next = l.first;
	l.end = entries + max_entries;
	l.limit = nr_guesses || walk->probed ? NULL : l.end - 1;
	*l.next = frame->pc;
	l.frame = (struct pointers){ frame->sp, frame->fp };
	run_and_fill(&l, sframe_lookup_pc(frame), !walk->nr);
	sframe_put_cache();

	nr = l.next - l.first;
	sframe_spend(walk->memory, COST_FAST_PATH + nr * COST_FRAME);
	/* A leaf leaves its caller's registers alone, and only the full step can pass them on. */
	if (!SFRAME_ARCH_CALL_SIZE && nr == 1 && !walk->nr && l.next < l.end &&
	    l.frame.sp == frame->sp && walk->status == SFRAME_OK)
		nr = 0;

	/* The loop has taken off its misses. */
	walk->nr_cached = max((int)(walk->nr_cached + nr - (walk->nr_guesses - nr_guesses)),
			      (int)nr_cached);
	if (!nr)
		return;
	walk->nr += nr;
	*frame = (struct sframe_frame){ l.next < l.end ? *l.next : 0, l.frame.sp, l.frame.fp,
					.sp_is_bound = frame->sp_is_bound };
}

static noinline_for_stack void walk_with_names(struct sframe_walk *walk, unsigned long *entries,
					       unsigned int max_entries)
{
	walk_fast(walk, entries, max_entries, true);
}

/* Record frames for as long as they need no full step.  @max_entries is more than @walk->nr. */
void sframe_walk_fast(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries)
{
	if (unlikely(walk->names.runtime))
		walk_with_names(walk, entries, max_entries);
	else
		walk_fast(walk, entries, max_entries, false);
}
