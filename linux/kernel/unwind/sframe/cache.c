// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The rule cache, and the loop that follows it.
 *
 * The loop is a short cut, and never a judge.  Where sframe_step() and the walker
 * might do anything but go plainly up the stack, it leaves the frame to them.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "arch.h"
#include "cache.h"

static __always_inline struct sframe_cached_rule *
find_set(struct sframe_cache *cache, u64 generation, u64 pc)
{
	u32 hash = (u32)(pc ^ generation) * GOLDEN_RATIO_32;

	return &cache->rules[(hash >> (32 - SFRAME_CACHE_SET_BITS)) * SFRAME_CACHE_WAYS];
}

static __always_inline bool is_for(const struct sframe_cached_rule *rule, u64 generation, u64 pc)
{
	return likely(rule->pc == pc) && likely(rule->generation == generation);
}

static __always_inline struct sframe_cached_rule *
find_rule(struct sframe_cache *cache, u64 generation, u64 pc)
{
	struct sframe_cached_rule *set = find_set(cache, generation, pc);

	for (unsigned int way = 0; way < SFRAME_CACHE_WAYS; way++)
		if (is_for(&set[way], generation, pc))
			return &set[way];
	return NULL;
}

/*
 * Most callers are the same as last time.  Going by the hint, the processor can
 * fetch one rule after another without waiting for the stack.
 */
static __always_inline struct sframe_cached_rule *
find_callers_rule(struct sframe_cache *cache, struct sframe_cached_rule *callee, u64 generation,
		  u64 pc)
{
	struct sframe_cached_rule *rule = &cache->rules[callee->caller % SFRAME_CACHE_RULES];

	if (likely(is_for(rule, generation, pc)))
		return rule;
	rule = find_rule(cache, generation, pc);
	if (rule)
		callee->caller = rule - cache->rules;
	return rule;
}

static bool offset_of_slot(const struct sframe_rule *rule, const struct sframe_location *saved,
			   s32 *offset)
{
	return saved->base == SFRAME_FROM_CFA && saved->deref &&
	       !check_add_overflow(rule->cfa.offset, saved->offset, offset);
}

static bool is_slot_of(const struct sframe_location *location, u32 reg)
{
	return location->base == SFRAME_FROM_REG && location->reg == reg && location->deref;
}

/* An interpreter that moves its arguments keeps all three in slots around its frame pointer. */
static bool condense_slots(struct sframe_cached_rule *condensed, const struct sframe_rule *rule)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	condensed->saves_sp = true;
	condensed->sp_offset = rule->cfa.offset;
	condensed->ra_offset = rule->ra.offset;
	condensed->fp_offset = rule->fp.offset;
	return is_slot_of(&rule->ra, abi->fp_reg) && is_slot_of(&rule->fp, abi->fp_reg) &&
	       !rule->cfa_addend && !rule->cfa_index_scale && !rule->signal && !abi->sp_bias;
}

/**
 * sframe_condense_rule - put the result of a look-up in the cache's form
 * @condensed: gets all but its address and generation
 * @status:    what sframe_lookup() returned
 * @rule:      what it filled in
 *
 * Return: false if the result is not of the common kind.
 */
bool sframe_condense_rule(struct sframe_cached_rule *condensed, enum sframe_status status,
			  const struct sframe_rule *rule)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	*condensed = (struct sframe_cached_rule){ .outermost = status == SFRAME_OUTERMOST };
	if (status != SFRAME_OK)
		return condensed->outermost;

	condensed->from_fp = rule->cfa.reg == abi->fp_reg;
	condensed->saves_fp = rule->fp.base != SFRAME_UNCHANGED;
	if (is_slot_of(&rule->cfa, abi->fp_reg))
		return condense_slots(condensed, rule);
	return !rule->signal && !rule->cfa.deref &&
	       (condensed->from_fp || rule->cfa.reg == abi->sp_reg) &&
	       !check_sub_overflow(rule->cfa.offset, abi->sp_bias, &condensed->sp_offset) &&
	       offset_of_slot(rule, &rule->ra, &condensed->ra_offset) &&
	       (!condensed->saves_fp || offset_of_slot(rule, &rule->fp, &condensed->fp_offset));
}

void sframe_cache_add(struct sframe_cache *cache, const struct sframe_cached_rule *rule)
{
	struct sframe_cached_rule *set = find_set(cache, rule->generation, rule->pc);

	if (find_rule(cache, rule->generation, rule->pc))
		return;
	for (unsigned int way = SFRAME_CACHE_WAYS - 1; way; way--)
		set[way] = set[way - 1];
	set[0] = *rule;
}

/* The rules are cached by their distance from @origin. */
static __always_inline unsigned int follow(struct sframe_cache *cache, u64 generation, u64 origin,
					   struct sframe_memory *stack, struct sframe_frame *frame,
					   unsigned long *entries, unsigned int room,
					   bool *outermost)
{
	struct sframe_cached_rule *rule =
		find_rule(cache, generation, sframe_lookup_pc(frame) - origin);
	u64 pc = frame->pc, sp = frame->sp, fp = frame->fp;
	unsigned long *next = entries, *end = entries + room;
	struct sframe_window window;

	if (!rule || !sframe_open_window(&window, stack))
		return 0;
	do {
		u64 base = sp, caller_sp, caller_fp = fp, ra;

		*next = pc;
		if (unlikely(rule->outermost)) {
			*outermost = true;
			next++;
			break;
		}
		caller_sp = sp + rule->sp_offset;
		if (unlikely(rule->from_fp)) {
			if (fp < sp)
				break;
			base = fp;
			caller_sp = fp + rule->sp_offset;
			if (rule->saves_sp &&
			    (!sframe_read_window(&window, caller_sp, &caller_sp) ||
			     caller_sp <= fp))
				break;
		}

		if (unlikely(caller_sp <= sp) || unlikely(caller_sp % SFRAME_WORD_SIZE) ||
		    unlikely(!sframe_read_window(&window, base + rule->ra_offset, &ra)))
			break;
		if (rule->saves_fp &&
		    !sframe_read_window(&window, base + rule->fp_offset, &caller_fp))
			break;

		pc = sframe_arch_strip(ra);
		sp = caller_sp;
		fp = caller_fp;
		rule = find_callers_rule(cache, rule, generation, pc - 1 - origin);
	} while (++next < end && rule);
	sframe_close_window();

	if (next != entries)
		*frame = (struct sframe_frame){ .pc = pc, .sp = sp, .fp = fp };
	return next - entries;
}

/**
 * sframe_cache_follow - go up a stack for as long as the cache has the rules
 * @cache:      the cache
 * @generation: of the task's registrations; not 0
 * @stack:      where to read
 * @frame:      where to begin; becomes the first frame that was not recorded
 * @entries:    gets the address of each frame whose rule was followed
 * @room:       how many it can take, at least 1
 * @outermost:  set if the last of them has no caller
 *
 * A recorded frame has a rule, so it lies in registered code.  The caller must
 * check the one that @frame is left at.  No page fault is served.
 *
 * Return: the number of addresses.
 */
unsigned int sframe_cache_follow(struct sframe_cache *cache, u64 generation,
				 struct sframe_memory *stack, struct sframe_frame *frame,
				 unsigned long *entries, unsigned int room, bool *outermost)
{
	return follow(cache, generation, 0, stack, frame, entries, room, outermost);
}

#ifdef CONFIG_SFRAME_LENDING
/* The same within lent text that starts at @origin. */
unsigned int sframe_cache_follow_lent(struct sframe_cache *cache, u64 generation, u64 origin,
				      struct sframe_memory *stack, struct sframe_frame *frame,
				      unsigned long *entries, unsigned int room, bool *outermost)
{
	return follow(cache, generation, origin, stack, frame, entries, room, outermost);
}
#endif
