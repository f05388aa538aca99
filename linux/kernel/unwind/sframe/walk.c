// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk a user stack: by SFrame table where there is one, and by a guess
 * elsewhere: the frame pointer, or what the architecture has instead.
 *
 * A missing frame misleads less than an invented one.  So where a table has a
 * rule that cannot be followed the walk stops, instead of guessing, and it
 * stops at the first address that cannot be a return address.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "walk.h"

/* No more than _start has of stack, even with its callee's frame counted in. */
#define ENTRY_FRAME_SIZE	512

/* Frame pointers can link stacks, as Go's do.  These keep a loop short. */
#define MAX_STACK_SWITCHES	4
#define MIN_STACK_DISTANCE	4096

static bool in_last_range(const struct sframe_walk *walk, unsigned long pc)
{
	return pc >= walk->range.text_start && pc < walk->range.text_end;
}

static __always_inline bool in_last_code(const struct sframe_walk *walk, unsigned long pc)
{
	return pc >= walk->code_start && pc < walk->code_end;
}

static bool in_bare_code(const struct sframe_walk *walk, unsigned long pc)
{
	return walk->code_is_bare && in_last_code(walk, pc);
}

/* Make @walk->range the one that holds @pc, if any does. */
static bool enter_range(struct sframe_walk *walk, unsigned long pc)
{
	unsigned int mappings;

	if (in_last_range(walk, pc))
		return true;
	if (in_bare_code(walk, pc))
		return false;
	mappings = sframe_mappings_count();
	if (!sframe_find_range(pc, &walk->range))
		return false;
	walk->mappings = mappings;
	walk->header_read = false;
	return true;
}

/* A table can change, so no verdict on its header outlasts the walk. */
static enum sframe_status read_header(struct sframe_walk *walk)
{
	enum sframe_table_state state;

	if (walk->header_read)
		return walk->header;
	walk->header = sframe_open_range(&walk->table, walk->memory, &walk->range);
	walk->header_read = true;

	state = walk->header == SFRAME_OK ? SFRAME_TABLE_OK : SFRAME_TABLE_BAD;
	if (walk->header != SFRAME_TABLE_FAULT && state != walk->range.state)
		sframe_record_state(&walk->range, state);
	return walk->header;
}

static bool is_executable(struct sframe_walk *walk, unsigned long addr)
{
	if (in_last_code(walk, addr))
		return true;
	if (!sframe_find_code(addr, &walk->code_start, &walk->code_end))
		return false;
	walk->code_is_bare = !sframe_has_range(walk->code_start, walk->code_end);
	return true;
}

/*
 * Reading code costs time, and in code without a table, runtimes such as Go's
 * push return addresses that follow no call.  So after a guess, look at that
 * only where a function could begin, which is also where most trampolines do.
 */
static bool is_worth_reading(const struct sframe_walk *walk)
{
	return !walk->nr_guesses || in_last_range(walk, sframe_lookup_pc(&walk->frame)) ||
	       walk->frame.interrupted || !(walk->frame.pc % SFRAME_ARCH_FUNCTION_ALIGN);
}

static bool at_sigreturn(struct sframe_walk *walk)
{
	return is_worth_reading(walk) &&
	       sframe_arch_is_sigreturn(walk->memory, walk->frame.pc, walk->frame.interrupted);
}

/*
 * After a guess, a word may as well be a pointer to a function.  So is the foot
 * of a coroutine's stack, which a process without tables keeps.
 */
static bool is_in_doubt(const struct sframe_walk *walk)
{
	return walk->nr_guesses && walk->has_tables;
}

static bool frame_is_credible(struct sframe_walk *walk)
{
	const struct sframe_frame *frame = &walk->frame;
	unsigned long pc = sframe_lookup_pc(frame);

	/* No call precedes a trampoline, so one can begin its mapping. */
	if (!enter_range(walk, pc) && !is_executable(walk, pc) && !is_executable(walk, frame->pc))
		return false;

	if (!is_in_doubt(walk) || frame->interrupted || !is_worth_reading(walk))
		return true;
	return sframe_arch_may_follow_call(walk->memory, frame->pc) || at_sigreturn(walk);
}

/* Go on from the frame that @walk->regs describes. */
static void enter_interrupted_frame(struct sframe_walk *walk)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	sframe_arch_leave_uprobe(walk->memory, &walk->regs, walk->probed);
	walk->frame = (struct sframe_frame){
		.pc		= walk->regs.pc,
		.sp		= walk->regs.dwarf[abi->sp_reg],
		.fp		= walk->regs.dwarf[abi->fp_reg],
		.regs		= walk->regs.dwarf,
		.nr_regs	= SFRAME_ARCH_NR_REGS,
		.interrupted	= true,
	};
}

static void undo_uprobes(struct sframe_walk *walk)
{
	if (walk->probed)
		walk->frame.pc = sframe_unprobed_pc(walk->frame.pc, walk->frame.sp);
}

/*
 * Processes share a generation after fork(), so only what all of them would read
 * can be cached under it.  Check that last, when the reading is over.
 */
static void remember(struct sframe_walk *walk, unsigned long pc, enum sframe_status status,
		     const struct sframe_rule *rule)
{
	struct sframe_cached_rule condensed;
	struct sframe_cache *cache;

	if (!sframe_condense_rule(&condensed, status, rule))
		return;
	condensed.pc = pc;
	condensed.generation = sframe_generation();
	if (!sframe_table_is_constant(&walk->range, walk->mappings))
		return;

	cache = sframe_get_cache();
	if (!cache)
		return;
	sframe_cache_add(cache, &condensed);
	sframe_put_cache();
}

static enum sframe_status look_up(struct sframe_walk *walk, unsigned long pc,
				  struct sframe_rule *rule)
{
	enum sframe_status status;

	if (!in_last_range(walk, pc))
		return SFRAME_NO_ENTRY;
	status = read_header(walk) ?: sframe_lookup(&walk->table, pc - walk->range.bias, rule);
	remember(walk, pc, status, rule);
	return status;
}

/* Above the first frame lie the program's arguments, and no return address. */
static __always_inline bool is_first_frame(const struct sframe_walk *walk,
					   const struct sframe_frame *frame)
{
	return sframe_arch_is_first_frame(walk->start_stack - frame->sp, frame->interrupted);
}

/* A landing pad can come before the CFI that says that a function has no caller. */
static bool is_never_called(const struct sframe_walk *walk)
{
	const struct sframe_frame *frame = &walk->frame;
	u32 link = sframe_abi(SFRAME_ARCH_ABI)->ra_reg;

	return frame->interrupted &&
	       ((link < frame->nr_regs && !frame->regs[link]) ||
		(frame->sp == walk->start_stack && frame->pc == sframe_entry_point()));
}

static enum sframe_status find_rule(struct sframe_walk *walk, struct sframe_rule *rule)
{
	const struct sframe_frame *frame = &walk->frame;
	enum sframe_status status = look_up(walk, sframe_lookup_pc(frame), rule);
	bool may_be_in_clone = frame->interrupted && in_last_range(walk, frame->pc);
	unsigned long before_clone;

	/* Hand-written code has no entry, or that of a leaf function whatever it does. */
	if (status == SFRAME_OK ? rule->ra.base != SFRAME_UNCHANGED : status != SFRAME_NO_ENTRY)
		return status;
	if (at_sigreturn(walk))
		return SFRAME_SIGNAL_TRAMPOLINE;
	if (may_be_in_clone && sframe_arch_is_clone_child(walk->memory, &walk->regs))
		return SFRAME_OUTERMOST;
	if (status == SFRAME_OK)
		return is_never_called(walk) ? SFRAME_OUTERMOST : status;

	if (is_first_frame(walk, frame))
		return SFRAME_OUTERMOST;
	before_clone = may_be_in_clone ? sframe_arch_before_clone(walk->memory, frame->pc) : 0;
	return before_clone ? look_up(walk, before_clone, rule) : status;
}

static enum sframe_status arrive(struct sframe_walk *walk)
{
	walk->frame.pc = sframe_arch_strip(walk->frame.pc);
	undo_uprobes(walk);
	return frame_is_credible(walk) ? SFRAME_OK : SFRAME_BAD_FRAME;
}

static bool leads_to_lower_stack(const struct sframe_frame *frame, const struct sframe_rule *rule)
{
	return rule->cfa.reg == sframe_abi(SFRAME_ARCH_ABI)->fp_reg && !rule->cfa.deref &&
	       frame->fp >= MIN_STACK_DISTANCE && frame->fp < frame->sp &&
	       frame->sp - frame->fp >= MIN_STACK_DISTANCE;
}

static enum sframe_status follow_rule(struct sframe_walk *walk, const struct sframe_rule *rule)
{
	struct sframe_frame *frame = &walk->frame;
	bool switches = leads_to_lower_stack(frame, rule) && walk->nr_switches < MAX_STACK_SWITCHES;
	enum sframe_status status;

	if (switches) {
		walk->nr_switches++;
		frame->sp = frame->fp;
	}
	status = sframe_step(sframe_abi(SFRAME_ARCH_ABI), walk->memory, rule, frame) ?:
		 arrive(walk);
	if (status != SFRAME_OK || !switches)
		return status;

	/* Stray pointers lead down far more often than stacks do, so insist on a call. */
	return sframe_arch_may_follow_call(walk->memory, frame->pc) ? SFRAME_OK : SFRAME_BAD_FRAME;
}

/*
 * The start files have no table, and nothing says where _start ends.  When ld.so
 * is run by name, exec does not even learn where it begins; it is then known by
 * the room for one aligned call, and the frame pointer that it cleared.
 */
static bool is_entry_frame(const struct sframe_walk *walk, const struct sframe_frame *frame)
{
	unsigned long size = walk->start_stack - frame->sp;

	if (size == 2 * SFRAME_ARCH_CALL_SIZE && !frame->fp && !frame->interrupted)
		return true;
	return size <= ENTRY_FRAME_SIZE &&
	       frame->pc - sframe_entry_point() < SFRAME_ARCH_ENTRY_SIZE;
}

static bool guess_rule(struct sframe_walk *walk, struct sframe_rule *rule)
{
	if (!walk->at_function_start)
		return sframe_arch_guess_rule(walk->memory, &walk->frame, walk->probed, rule);
	*rule = sframe_pushed_rule(sframe_abi(SFRAME_ARCH_ABI)->sp_reg, SFRAME_WORD_SIZE);
	return true;
}

static void forget_what_guesses_lose(struct sframe_frame *frame)
{
	frame->sp_is_bound = SFRAME_ARCH_GUESS_LOSES_SP;
	if (SFRAME_ARCH_GUESS_LOSES_FP)
		frame->fp = 0;
}

/* If this fails too, the cause is still @why the table was of no use. */
static enum sframe_status follow_guess(struct sframe_walk *walk, enum sframe_status why)
{
	const struct sframe_frame frame = walk->frame;
	struct sframe_rule rule;

	walk->nr_guesses++;
	if (guess_rule(walk, &rule) && follow_rule(walk, &rule) == SFRAME_OK) {
		forget_what_guesses_lose(&walk->frame);
		return SFRAME_OK;
	}
	walk->nr_guesses--;
	return is_entry_frame(walk, &frame) ? SFRAME_OUTERMOST : why;
}

/*
 * Return false if @rule needs a register that a guess has lost.  A function that
 * saves a frame record also points at it, which gives the stack pointer back.
 */
static bool adapt_to_guesses(const struct sframe_walk *walk, struct sframe_rule *rule)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	if (rule->cfa.reg == abi->fp_reg)
		return !SFRAME_ARCH_GUESS_LOSES_FP || !walk->nr_guesses || walk->frame.fp;
	if (!walk->frame.sp_is_bound)
		return true;
	if (rule->fp.base != SFRAME_FROM_CFA || rule->ra.base != SFRAME_FROM_CFA ||
	    rule->fp.offset != (s64)rule->ra.offset - SFRAME_WORD_SIZE)
		return false;

	rule->cfa = (struct sframe_location){ .base = SFRAME_FROM_REG, .reg = abi->fp_reg };
	return !check_sub_overflow(0, rule->fp.offset, &rule->cfa.offset);
}

static enum sframe_status follow_signal_frame(struct sframe_walk *walk)
{
	if (sframe_arch_signal_regs(walk->memory, &walk->frame, &walk->regs)) {
		enter_interrupted_frame(walk);
		return arrive(walk);
	}
	if (walk->frame.sp_is_bound)
		return follow_guess(walk, SFRAME_REGISTER_LOST);
	return SFRAME_STACK_FAULT;
}

static enum sframe_status step_to_caller(struct sframe_walk *walk)
{
	struct sframe_rule rule;
	enum sframe_status status = find_rule(walk, &rule);

	walk->missed_table |= status == SFRAME_TABLE_FAULT;
	switch (status) {
	case SFRAME_OK:
		if (!adapt_to_guesses(walk, &rule))
			return follow_guess(walk, SFRAME_REGISTER_LOST);
		return follow_rule(walk, &rule);
	case SFRAME_SIGNAL_TRAMPOLINE:
		return follow_signal_frame(walk);
	case SFRAME_OUTERMOST:
	case SFRAME_BAD_ENTRY:
		return status;
	default:
		return follow_guess(walk, status);
	}
}

/* Record frames for as long as their rules are cached.  Sets @status if there were any. */
static unsigned int follow_cache(struct sframe_walk *walk, unsigned long *entries,
				 unsigned int room, enum sframe_status *status)
{
	struct sframe_cache *cache;
	bool outermost = false;
	unsigned int nr = 0;
	u64 generation;

	cache = walk->frame.sp_is_bound ? NULL : sframe_get_cache();
	if (!cache)
		return 0;

	/* From here on, nothing is added under a generation that this task has left. */
	generation = sframe_generation();
	if (generation)
		nr = sframe_cache_follow(cache, generation, walk->memory, &walk->frame, entries,
					 is_in_doubt(walk) ? 1 : room, &outermost);
	sframe_put_cache();

	if (nr)
		*status = outermost ? SFRAME_OUTERMOST : arrive(walk);
	walk->nr_cached += nr;
	return nr;
}

/* A return address in the last bare mapping that is not worth reading. */
static __always_inline bool is_plain_return(const struct sframe_walk *walk, u64 pc)
{
	return in_last_code(walk, pc - 1) && pc % SFRAME_ARCH_FUNCTION_ALIGN;
}

/* Record frames for as long as step_to_caller() would only guess, and believe it. */
static unsigned int follow_bare_code(struct sframe_walk *walk, unsigned long *entries,
				     unsigned int room)
{
	struct sframe_frame frame = { walk->frame.pc, walk->frame.sp, walk->frame.fp };
	struct sframe_window window;
	unsigned int nr = 0;

	if (!walk->code_is_bare || !is_plain_return(walk, frame.pc) || is_worth_reading(walk) ||
	    !sframe_open_window(&window, walk->memory))
		return 0;
	while (nr < room && !is_first_frame(walk, &frame)) {
		struct sframe_frame caller = frame;

		if (!sframe_arch_follow_guess(&window, &caller))
			break;
		caller.pc = sframe_arch_strip(caller.pc);
		if (!is_plain_return(walk, caller.pc))
			break;
		entries[nr++] = frame.pc;
		frame = caller;
	}
	sframe_close_window();

	if (nr) {
		walk->frame = frame;
		forget_what_guesses_lose(&walk->frame);
		walk->nr_guesses += nr;
	}
	return nr;
}

/* Record one frame or more, and say in @status how the step from the last one went. */
static unsigned int advance(struct sframe_walk *walk, unsigned long *entries, unsigned int room,
			    enum sframe_status *status)
{
	unsigned int nr;

	if (in_last_range(walk, sframe_lookup_pc(&walk->frame)))
		nr = follow_cache(walk, entries, room, status);
	else
		nr = follow_bare_code(walk, entries, room);
	if (nr)
		return nr;

	*entries = walk->frame.pc;
	*status = step_to_caller(walk);
	return 1;
}

static unsigned int reason_for(enum sframe_status status)
{
	switch (status) {
	case SFRAME_OK:
		return STACKTRACE_END_DEPTH_LIMIT;
	case SFRAME_OUTERMOST:
		return STACKTRACE_END_OUTERMOST;
	case SFRAME_NO_ENTRY:
		return STACKTRACE_END_NO_TABLE;
	case SFRAME_TABLE_FAULT:
	case SFRAME_STACK_FAULT:
		return STACKTRACE_END_PAGE_MISSING;
	case SFRAME_REGISTER_LOST:
	case SFRAME_BAD_FRAME:
		return STACKTRACE_END_NOT_FOLLOWABLE;
	default:
		return STACKTRACE_END_BAD_TABLE;
	}
}

/**
 * sframe_walk - record a user stack
 * @walk:        where to begin; gets how the walk ended
 * @entries:     gets the addresses, innermost first
 * @max_entries: the room in @entries, at least 1
 *
 * Return: the number of addresses.
 */
unsigned int sframe_walk(struct sframe_walk *walk, unsigned long *entries,
			 unsigned int max_entries)
{
	enum sframe_status status = SFRAME_OK;
	unsigned int nr = 0;

	enter_interrupted_frame(walk);
	undo_uprobes(walk);
	enter_range(walk, walk->frame.pc);

	do {
		nr += advance(walk, entries + nr, max_entries - nr, &status);
		walk->at_function_start = false;
	} while (status == SFRAME_OK && nr < max_entries);

	walk->end = reason_for(status);
	return nr;
}
