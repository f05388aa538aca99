// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Apply an SFrame rule to a stack frame.
 */
#include "decode.h"

struct step {
	const struct sframe_abi		*abi;
	struct sframe_memory		*stack;
	const struct sframe_frame	*frame;
	u64				anchor;
	u64				cfa;
};

static enum sframe_status read_register(const struct step *step, u32 reg, u64 *value)
{
	const struct sframe_frame *frame = step->frame;

	if (reg == step->abi->sp_reg)
		*value = frame->sp;
	else if (reg == step->abi->fp_reg)
		*value = frame->fp;
	else if (reg == SFRAME_ANCHOR_REG && step->anchor)
		*value = step->anchor;
	else if (reg < frame->nr_regs)
		*value = frame->regs[array_index_nospec(reg, frame->nr_regs)];
	else
		return SFRAME_REGISTER_LOST;
	return SFRAME_OK;
}

/* @own_reg is where the value is for as long as the function leaves it alone. */
static __always_inline enum sframe_status recover(const struct step *step,
						  const struct sframe_location *location,
						  u32 own_reg, u64 *value)
{
	u64 base = step->cfa;
	u8 word[SFRAME_WORD_SIZE];

	if (location->base == SFRAME_UNCHANGED)
		return read_register(step, own_reg, value);
	if (location->base == SFRAME_FROM_REG &&
	    read_register(step, location->reg, &base) != SFRAME_OK)
		return SFRAME_REGISTER_LOST;

	*value = base + location->offset;
	if (location->deref) {
		if (!sframe_read(step->stack, *value, word, sizeof(word)))
			return SFRAME_STACK_FAULT;
		*value = sframe_load(step->abi, word, sizeof(word));
	}
	return SFRAME_OK;
}

static enum sframe_status find_anchor(struct step *step, const struct sframe_anchor *anchor)
{
	struct sframe_window window;
	u64 value = step->stack->thread;
	bool is_read;

	if (anchor->reg == SFRAME_THREAD_REG ? !value : read_register(step, anchor->reg, &value))
		return SFRAME_REGISTER_LOST;
	if (!sframe_open_window(&window, step->stack))
		return SFRAME_STACK_FAULT;
	is_read = sframe_follow_pointers(&window, &value, anchor->offsets, anchor->nr_loads);
	sframe_close_window();
	if (!is_read)
		return SFRAME_STACK_FAULT;
	step->anchor = value;
	return value ? SFRAME_OK : SFRAME_OUTERMOST;
}

static enum sframe_status find_cfa(struct step *step, const struct sframe_rule *rule)
{
	struct sframe_location location = rule->cfa;
	enum sframe_status status;
	u64 index;

	status = unlikely(rule->anchor.nr_loads) ? find_anchor(step, &rule->anchor) : SFRAME_OK;
	if (status != SFRAME_OK)
		return status;
	if (unlikely(rule->cfa_index_scale)) {
		if (read_register(step, rule->cfa_index, &index) != SFRAME_OK)
			return SFRAME_REGISTER_LOST;
		if (check_add_overflow(location.offset, (s64)(index * rule->cfa_index_scale),
				       &location.offset))
			return SFRAME_BAD_FRAME;
	}
	status = recover(step, &location, SFRAME_NO_REG, &step->cfa);
	step->cfa += rule->cfa_addend;
	return status;
}

/*
 * Callers lie higher on the stack, which is what ends a walk of a stack that
 * loops.  Only a frame whose registers are known can take no room at all: a
 * leaf function, or vfork(), with its return address in one of them.  And only
 * a frame that has put its caller's stack pointer away can be on another stack.
 */
static bool can_be_caller_sp(const struct step *step, const struct sframe_location *cfa, u64 sp)
{
	const struct sframe_frame *frame = step->frame;
	const struct sframe_abi *abi = step->abi;

	if (sp % SFRAME_WORD_SIZE)
		return false;
	if (sframe_is_on_lower_stack(frame, sp))
		return cfa->deref || (cfa->reg != abi->sp_reg && cfa->reg != abi->fp_reg);
	return sp > frame->sp || (sp == frame->sp && (frame->interrupted || frame->nr_regs));
}

/*
 * In a realigned frame, GCC says that the frame pointer is saved where it
 * points, and goes on saying so after the epilogue has restored it.  It then
 * no longer points into the frame.
 */
static bool fp_is_restored(const struct step *step, const struct sframe_location *saved)
{
	const struct sframe_frame *frame = step->frame;

	return frame->interrupted && saved->base == SFRAME_FROM_REG && saved->deref &&
	       saved->reg == step->abi->fp_reg && (frame->fp < frame->sp || frame->fp >= step->cfa);
}

/*
 * A leaf function without a frame has nowhere to save a register, so it leaves
 * alone any that its caller relies on; arm64's glibc keeps return addresses so.
 * On s390x it could use its caller's frame.
 */
static bool keeps_callers_registers(const struct step *step, const struct sframe_rule *rule)
{
	return step->frame->interrupted && step->cfa == step->frame->sp &&
	       rule->ra.base == SFRAME_UNCHANGED && !step->abi->sp_bias &&
	       step->frame->nr_regs > step->abi->ra_reg;
}

/**
 * sframe_step - move from a frame to its caller
 * @abi:   the ABI of the code
 * @stack: where to read
 * @rule:  the rule for sframe_lookup_pc() of @frame
 * @frame: becomes the caller's on %SFRAME_OK, and is otherwise left alone
 *
 * Return: %SFRAME_OK, %SFRAME_STACK_FAULT, %SFRAME_BAD_FRAME, %SFRAME_OUTERMOST,
 * or %SFRAME_REGISTER_LOST if @rule names a register that @frame does not have.
 */
enum sframe_status sframe_step(const struct sframe_abi *abi, struct sframe_memory *stack,
			       const struct sframe_rule *rule, struct sframe_frame *frame)
{
	struct step step = { .abi = abi, .stack = stack, .frame = frame };
	struct sframe_frame caller = { .interrupted = rule->signal };
	enum sframe_status status;

	status = find_cfa(&step, rule);
	if (status != SFRAME_OK)
		return status;

	caller.sp = step.cfa - abi->sp_bias;
	if (!can_be_caller_sp(&step, &rule->cfa, caller.sp))
		return SFRAME_BAD_FRAME;

	status = recover(&step, &rule->ra, abi->ra_reg, &caller.pc);
	if (status != SFRAME_OK)
		return status;
	if (fp_is_restored(&step, &rule->fp))
		caller.fp = frame->fp;
	else
		status = recover(&step, &rule->fp, abi->fp_reg, &caller.fp);
	if (status != SFRAME_OK)
		return status;

	/* The link register is not among them, and is numbered last. */
	if (keeps_callers_registers(&step, rule)) {
		caller.regs = frame->regs;
		caller.nr_regs = abi->ra_reg;
	}
	*frame = caller;
	return SFRAME_OK;
}
