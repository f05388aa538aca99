// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Take a walk up the stack for as long as nothing is unusual.
 *
 * Nearly every frame of nearly every walk is recorded here, by a cached rule or by its
 * frame pointer.  The loop is a short cut, and never a judge: it takes a step only if
 * the full step would take the same one, and believe it.
 *
 * All but sframe_sprint() runs in a window of user access, and can make no call.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "fetch.h"
#include "lookup.h"
#include "special.h"
#include "sprint.h"

/* What these take of a walk's budget. */
#define COST_SPRINT	200
#define COST_FRAME	50

struct pointers {
	u64	sp;
	u64	fp;
};

/**
 * struct runner - the part of a sprint that is meant to stay in registers
 * @sprint:     the rest, whose frame is the first until the sprint is over
 * @cache:      the CPU's cache
 * @window:     for reading the task's memory
 * @first:      where its first address goes
 * @next:       where that of @frame is, unless this is @end
 * @end:        the end of the room
 * @frame:      the frame that it has reached, which is believed
 * @caller:     where a step from that has led
 * @caller_pc:  the address of that
 * @text:       the text in which it has last looked for a rule
 * @origin:     how far a return address in that is from the offset of its rule
 * @generation: that of @text
 * @is_wary:    a caller has to look like one
 * @is_guess:   @caller comes of a guess
 */
struct runner {
	struct sframe_sprint		*sprint;
	struct sframe_cache		*cache;
	struct sframe_window		window;
	unsigned long			*first;
	unsigned long			*next;
	unsigned long			*end;
	struct pointers			frame;
	struct pointers			caller;
	u64				caller_pc;
	const struct sframe_text	*text;
	u64				origin;
	u64				generation;
	bool				is_wary;
	bool				is_guess;
};

static __always_inline bool read_word(const struct runner *r, u64 addr, u64 *word)
{
	return likely(sframe_read_window(&r->window, addr, word));
}

/* No sum of a walk's offsets can make such a one wrap around. */
static __always_inline bool is_stack_pointer(u64 sp)
{
	return !(sp % SFRAME_WORD_SIZE) && (s64)sp >= 0;
}

static __always_inline bool is_interrupted(const struct runner *r)
{
	return r->next == r->first && r->sprint->interrupted;
}

static __always_inline void enter_text(struct runner *r, const struct sframe_text *text)
{
	r->text = text;
	r->origin = text->start + 1;
	r->generation = text->generation;
}

/* Can @pc, in the sprint's text, be neither a pointer to a function nor a trampoline? */
static __always_inline bool is_plain_return(const struct runner *r, u64 pc)
{
	return r->generation == SFRAME_BARE_TEXT &&
	       (!sframe_is_aligned(pc) || (r->text->is_generated && !r->sprint->probed));
}

static __always_inline bool read_saved(struct runner *r, const struct sframe_cached_rule *rule,
				       u64 base)
{
	if (unlikely(!sframe_read_slot(&r->window, base + rule->ra_offset, &r->caller_pc)))
		return false;
	r->caller_pc = sframe_arch_strip(r->caller_pc);
	r->caller.fp = r->frame.fp;
	return !rule->saves_fp ||
	       likely(sframe_read_slot(&r->window, base + rule->fp_offset, &r->caller.fp));
}

static __always_inline bool step_by_sp(struct runner *r, const struct sframe_cached_rule *rule)
{
	r->caller.sp = r->frame.sp + rule->sp_offset;
	return !(SFRAME_ARCH_GUESS_LOSES_SP && r->sprint->sp_is_bound) &&
	       read_saved(r, rule, r->frame.sp);
}

static __always_inline bool step_by_fp(struct runner *r, const struct sframe_cached_rule *rule)
{
	u64 fp = r->frame.fp, sp = fp + rule->sp_offset;

	if (fp < r->frame.sp ||
	    (rule->kind == SFRAME_BY_SLOTS && (!read_word(r, sp, &sp) || sp <= fp)))
		return false;
	r->caller.sp = sp;
	return sp > r->frame.sp && is_stack_pointer(sp) && read_saved(r, rule, fp);
}

static __always_inline bool follow_guess(struct runner *r)
{
	struct sframe_frame frame = { .sp = r->frame.sp, .fp = r->frame.fp };

	if (!sframe_arch_follow_guess(&r->window, &frame))
		return false;
	r->caller_pc = sframe_arch_strip(frame.pc);
	r->caller.sp = frame.sp;
	r->caller.fp = SFRAME_ARCH_GUESS_LOSES_FP ? 0 : frame.fp;
	return true;
}

/* Go from one plain return to the next in the same text, and leave room for one more. */
static __always_inline void run_through_bare_code(struct runner *r)
{
	const u64 start_stack = r->sprint->start_stack, last_offset = r->text->last;
	unsigned long *const first = r->next, *const last = r->end - 1;

	while (r->next < last && !sframe_arch_is_first_frame(start_stack - r->frame.sp, false) &&
	       follow_guess(r) && r->caller_pc - r->origin <= last_offset &&
	       is_plain_return(r, r->caller_pc)) {
		r->frame = r->caller;
		*++r->next = r->caller_pc;
	}
	r->sprint->nr_guesses += r->next - first;
	r->sprint->sp_is_bound |= SFRAME_ARCH_GUESS_LOSES_SP && r->next != first;
}

/* Could the frame, which has no rule, be one that the full step knows by sight? */
static __always_inline bool may_be_special(const struct runner *r)
{
	u64 code;

	if (is_interrupted(r) && (r->generation != SFRAME_BARE_TEXT || r->sprint->probed))
		return true;
	return !read_word(r, *r->next, &code) || sframe_arch_may_be_sigreturn(code);
}

/* Record the frame as the last.  Return false, since there is no step to take. */
static __always_inline bool finish(struct runner *r)
{
	r->sprint->is_outermost = true;
	r->next++;
	return false;
}

static __always_inline bool step_without_rule(struct runner *r)
{
	bool is_plain = r->sprint->nr_guesses && !is_interrupted(r) &&
			is_plain_return(r, *r->next);

	if (!r->text->is_final)
		return false;
	if (is_plain)
		run_through_bare_code(r);
	if (sframe_is_foot(r->sprint->start_stack - r->frame.sp, r->frame.fp, is_interrupted(r))) {
		r->cache->nr_missed++;
		return finish(r);
	}
	if ((!is_plain && may_be_special(r)) || !follow_guess(r))
		return false;
	r->is_guess = true;
	r->is_wary = true;
	return true;
}

/* Fill in the caller of the frame, whose rule is @rule. */
static __always_inline bool step(struct runner *r, const struct sframe_cached_rule *rule)
{
	if (likely(rule->kind == SFRAME_BY_SP))
		return step_by_sp(r, rule);
	if (rule->kind == SFRAME_NO_CALLER)
		return finish(r);
	return rule->kind == SFRAME_NO_RULE ? step_without_rule(r) : step_by_fp(r, rule);
}

/*
 * Go from the frame's @rule to its caller's, and return whether the cache has that.
 *
 * Most callers are the same as last time.  Going by the hint, the processor can fetch
 * one rule after another without waiting for the stack.  A text has rules only for its
 * own addresses, so one that is found shows that the caller is in that text.
 */
static __always_inline bool recall_caller(struct runner *r, struct sframe_cached_rule **rule)
{
	struct sframe_cached_rule *callee = *rule;

	*rule = sframe_hinted_caller(r->cache, callee);
	do {
		if (likely(sframe_is_rule_for(*rule, r->generation, r->caller_pc - r->origin)))
			return true;
		if (r->caller_pc - r->origin <= r->text->last)
			break;
		enter_text(r, sframe_known_text(&r->cache->texts, r->caller_pc - 1));
	} while (r->text != &r->cache->texts.own);

	if (r->generation == SFRAME_BARE_TEXT) {
		*rule = sframe_bare_rule(r->cache);
		return true;
	}

	*rule = sframe_find_rule(r->cache, r->generation, r->caller_pc - r->origin);
	if (*rule)
		sframe_hint_at_caller(r->cache, callee, *rule);
	return *rule;
}

/* The trampoline of uprobes is aligned, and can lie right above any other code. */
static __always_inline bool looks_like_caller(const struct runner *r)
{
	u64 pc = r->caller_pc, code;

	if (is_plain_return(r, pc))
		return true;
	if (r->sprint->probed && r->generation == SFRAME_BARE_TEXT)
		return false;
	return read_word(r, pc - sizeof(code), &code) && sframe_arch_ends_in_call(pc, code);
}

/* Go on to the caller, which is in the sprint's text.  Return whether it is to be recorded. */
static __always_inline bool arrive(struct runner *r)
{
	if (unlikely(r->is_wary)) {
		if (!looks_like_caller(r))
			return false;
		r->sprint->nr_guesses += r->is_guess;
		if (SFRAME_ARCH_GUESS_LOSES_SP)
			r->sprint->sp_is_bound = r->is_guess;
		r->is_guess = false;
	}
	r->frame = r->caller;
	if (unlikely(++r->next == r->end))
		return false;
	*r->next = r->caller_pc;
	return true;
}

/* Go on from the frame's @rule.  Return true if the cache lacks that of a caller. */
static __always_inline bool run(struct runner *r, struct sframe_cached_rule *rule)
{
	do {
		if (unlikely(!step(r, rule)))
			return false;
		if (unlikely(!recall_caller(r, &rule)))
			return true;
	} while (likely(arrive(r)));
	return false;
}

static __always_inline void run_and_fetch(struct runner *r)
{
	struct sframe_finding found = sframe_fetch_first(r->cache, r->sprint);
	bool has_caller = false;

	if (!found.rule)
		return;
	while (found.text && sframe_open_window(&r->window, r->sprint->memory)) {
		enter_text(r, found.text);
		has_caller = (!has_caller || arrive(r)) && found.rule && run(r, found.rule);
		sframe_close_window();
		if (!has_caller)
			break;
		found = sframe_fetch_caller(r->cache, r->sprint, r->text, r->caller_pc - 1);
	}
}

/**
 * sframe_sprint - record frames for as long as they need no full step
 * @sprint:      moves on to the first frame that it does not record
 * @entries:     gets the addresses, from index @sprint->nr on
 * @max_entries: the room in @entries, more than @sprint->nr
 *
 * Context: page faults are disabled.
 */
void sframe_sprint(struct sframe_sprint *sprint, unsigned long *entries, unsigned int max_entries)
{
	unsigned int nr, not_cached = -sprint->nr_guesses;
	struct runner r = { .sprint = sprint };

	r.cache = is_stack_pointer(sprint->sp) ? sframe_get_cache() : NULL;
	if (!r.cache)
		return;

	r.cache->nr_missed = 0;
	r.first = entries + sprint->nr;
	r.next = r.first;
	r.end = entries + max_entries;
	*r.next = sprint->pc;
	r.frame = (struct pointers){ sprint->sp, sprint->fp };
	r.is_wary = sprint->nr_guesses || sprint->probed;
	run_and_fetch(&r);
	not_cached += sprint->nr_guesses + r.cache->nr_missed;
	sframe_put_cache();

	nr = r.next - r.first;
	if (r.next < r.end)
		sprint->pc = *r.next;
	sprint->sp = r.frame.sp;
	sprint->fp = r.frame.fp;
	sprint->nr += nr;
	sprint->nr_cached += nr - min(nr, not_cached);
	sframe_spend(sprint->memory, COST_SPRINT + nr * COST_FRAME);
}
