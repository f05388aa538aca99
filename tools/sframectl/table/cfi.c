// SPDX-License-Identifier: GPL-3.0-or-later
#include <dwarf.h>
#include <stdlib.h>
#include <sys/param.h>

#include "table/cfi.h"

/* The most that a two-byte control word of a flexible row can name. */
#define MAX_REGISTER 0x1fff

/* Newer than some <dwarf.h>. */
#define CFA_AARCH64_NEGATE_RA_STATE_WITH_PC 0x2c

struct machine {
	const struct cfi_common *common;
	struct cursor code;
	struct cfi_state state;
	VECTOR(struct cfi_state) remembered;
	u64 start, pc, wanted_from, end;
	bool caller_is_interrupted;
	struct function *function;
};

static const struct cfi_register unchanged = { .how = CFI_LOCATION };
static const struct cfi_register too_complex = { .how = CFI_TOO_COMPLEX };

static inline bool can_locate(u64 reg, u64 offset)
{
	return reg <= MAX_REGISTER && (s64)offset == (s32)offset;
}

static inline struct cfi_register located(enum sframe_base base, u64 reg, u64 offset, bool deref)
{
	if (!can_locate(reg, offset))
		return too_complex;
	return (struct cfi_register){ CFI_LOCATION, { base, reg, (s32)offset, deref } };
}

static bool take_operation(struct cursor *code, u8 op)
{
	return !cursor_at_end(code) && *code->at == op && take_byte(code);
}

static bool take_register_and_offset(struct cursor *code, u64 *reg, u64 *offset)
{
	u8 op = cursor_at_end(code) ? 0 : *code->at;

	if (op != DW_OP_bregx && (op < DW_OP_breg0 || op > DW_OP_breg31))
		return false;
	take_byte(code);
	*reg = op == DW_OP_bregx ? take_uleb128(code) : (u64)op - DW_OP_breg0;
	*offset = take_sleb128(code);
	return true;
}

static bool take_constant(struct cursor *code, u64 *value)
{
	u8 op = cursor_at_end(code) ? 0 : *code->at;

	if (op >= DW_OP_lit0 && op <= DW_OP_lit31)
		*value = take_byte(code) - DW_OP_lit0;
	else if (take_operation(code, DW_OP_consts) || take_operation(code, DW_OP_constu))
		*value = take_leb128(code, op == DW_OP_consts);
	else
		return false;
	return true;
}

/* Understands a register plus an offset, dereferenced at most once in all. */
static struct cfi_register from_expression(struct cursor code, bool is_address)
{
	u64 reg, offset;
	bool deref;

	if (!take_register_and_offset(&code, &reg, &offset))
		return too_complex;
	deref = is_address || take_operation(&code, DW_OP_deref);
	return code.overrun || !cursor_at_end(&code) ? too_complex : located(SFRAME_FROM_REG, reg, offset, deref);
}

static bool take_addend(struct cursor *code, u64 *addend)
{
	*addend = 0;
	if (take_operation(code, DW_OP_plus_uconst))
		*addend = take_uleb128(code);
	else if (take_constant(code, addend) && !take_operation(code, DW_OP_plus))
		return false;
	return (s64)*addend == (s32)*addend;
}

/* For the CFA also [register + offset + index * scale] + addend, as OpenSSL writes it, and OCaml's further loads. */
static struct cfi_register from_cfa_expression(struct cursor code, struct cfi_state *state)
{
	struct cfi_register plain = from_expression(code, false);
	u64 reg, offset, index = 0, index_offset = 0, scale = 0, addend;
	struct sframe_anchor anchor = { .nr_loads = 1 };

	state->cfa_index = state->cfa_index_scale = state->cfa_addend = 0;
	state->anchor = (struct sframe_anchor){ 0 };
	if (plain.how == CFI_LOCATION || !take_register_and_offset(&code, &reg, &offset))
		return plain;
	if (take_register_and_offset(&code, &index, &index_offset) &&
	    !(take_constant(&code, &scale) && scale && take_operation(&code, DW_OP_mul) &&
	      take_operation(&code, DW_OP_plus)))
		return too_complex;
	if (!take_operation(&code, DW_OP_deref) || !take_addend(&code, &addend))
		return too_complex;
	while (anchor.nr_loads < SFRAME_MAX_ANCHOR_LOADS && take_operation(&code, DW_OP_deref)) {
		anchor.offsets[anchor.nr_loads++] = addend;
		if (!take_addend(&code, &addend))
			return too_complex;
	}
	if (code.overrun || !cursor_at_end(&code) || index_offset || index > UINT8_MAX || scale > UINT8_MAX)
		return too_complex;

	if (anchor.nr_loads > 1) {
		if (scale || reg >= SFRAME_MAX_REGS || !can_locate(reg, offset))
			return too_complex;
		anchor.reg = reg;
		anchor.offsets[0] = offset;
		state->anchor = anchor;
		return located(SFRAME_FROM_REG, SFRAME_ANCHOR_REG, addend, false);
	}
	state->cfa_index = index;
	state->cfa_index_scale = scale;
	state->cfa_addend = addend;
	return located(SFRAME_FROM_REG, reg, offset, true);
}

static inline bool current_cfa(const struct cfi_state *state, const struct sframe_abi *abi, struct sframe_location *cfa)
{
	if (state->cfa_form == CFA_EXPRESSION) {
		*cfa = state->cfa_expression.location;
		return state->cfa_expression.how == CFI_LOCATION;
	}
	if (state->cfa_form == CFA_PLT) {
		*cfa = (struct sframe_location){ SFRAME_FROM_REG, abi->sp_reg, 8, false };
		return true;
	}
	*cfa = (struct sframe_location){ SFRAME_FROM_REG, state->cfa_reg, state->cfa_offset, false };
	return can_locate(state->cfa_reg, state->cfa_offset);
}

/* SFrame takes the caller's stack pointer from the CFA.  s390x saves it too, to no effect. */
static inline bool sp_follows_cfa(const struct cfi_register *sp, const struct sframe_location *cfa,
				  const struct sframe_abi *abi)
{
	if (abi->sp_bias || sp->how == CFI_UNDEFINED)
		return true;
	if (sp->how != CFI_LOCATION)
		return false;
	if (sp->location.base == SFRAME_FROM_REG)
		return same_location(&sp->location, cfa, SFRAME_NO_REG);
	return !sp->location.deref && !sp->location.offset;
}

/* A flexible row keeps the control word for CFA + offset to mean "no rule". */
static bool can_store(const struct cfi_register *reg)
{
	return reg->how == CFI_LOCATION &&
	       (reg->location.base != SFRAME_FROM_CFA || reg->location.deref);
}

/* RULE is zero. */
static __always_inline enum span_kind current_rule(const struct machine *machine, struct sframe_rule *rule)
{
	const struct cfi_state *state = &machine->state;
	const struct sframe_abi *abi = machine->code.abi;
	const struct cfi_register *ra = &state->ra, *fp = state->fp.how == CFI_UNDEFINED ? &unchanged : &state->fp;
	struct cfi_register column;

	if (state->lost)
		return SPAN_INEXPRESSIBLE;
	if (ra->how == CFI_UNDEFINED)
		return SPAN_OUTERMOST;

	if (ra->how == CFI_LOCATION && ra->location.base == SFRAME_UNCHANGED &&
	    machine->common->ra_column != abi->ra_reg) {
		column = abi->ra_reg == SFRAME_NO_REG ? too_complex :
			 located(SFRAME_FROM_REG, machine->common->ra_column, 0, false);
		ra = &column;
	}

	if (!current_cfa(state, abi, &rule->cfa) || !can_store(ra) || !can_store(fp) ||
	    !sp_follows_cfa(&state->sp, &rule->cfa, abi) ||
	    (abi->cfa_scale > 1 && ((s64)rule->cfa.offset - abi->sp_bias) % abi->cfa_scale)) {
		rule->cfa = unchanged.location;
		return SPAN_INEXPRESSIBLE;
	}

	rule->ra = ra->location;
	rule->fp = fp->location;
	rule->ra_signed = state->ra_signed;
	rule->signal = machine->caller_is_interrupted;
	if (state->cfa_form == CFA_EXPRESSION) {
		rule->cfa_index = state->cfa_index;
		rule->cfa_index_scale = state->cfa_index_scale;
		rule->cfa_addend = state->cfa_addend;
		rule->anchor = state->anchor;
	}
	return SPAN_RULE;
}

static void add_plt_spans(struct machine *machine, struct span span)
{
	for (u64 pc = MAX(span.start, machine->wanted_from), end = span.end, next; pc < end; pc = next) {
		u64 entry = pc - pc % PLT_ENTRY_SIZE;
		bool pushed = pc - entry >= machine->state.plt_pushed_from;

		next = entry + (pushed ? PLT_ENTRY_SIZE : machine->state.plt_pushed_from);
		span.start = pc;
		span.end = MIN(next, end);
		span.rule.cfa.offset = pushed ? 16 : 8;
		append_span(machine->function, &span);
	}
}

/*
 * After a signal frame, the caller's rule is looked up at the return address and
 * not just before it.  If a call that never returns ends the caller, that is
 * another function's.  So the mark is not for a function that begins as one that
 * is called: an interruption must spare the red zone, or the link register.
 */
static bool begins_with_call(const struct machine *machine)
{
	struct sframe_rule rule = { 0 }, entry = entry_rule(machine->code.abi);

	return current_rule(machine, &rule) == SPAN_RULE && same_rule(machine->code.abi, &rule, &entry);
}

/* The current state holds for DISTANCE more bytes.  The span is made in place, since there are millions. */
static void advance(struct machine *machine, u64 distance)
{
	u64 end = distance < machine->end - machine->pc ? machine->pc + distance : machine->end;
	struct function *function = machine->function;
	struct span *span = end == machine->pc ? NULL : vector_try_extend(&function->spans, 1);

	if (!span)
		return;
	if (machine->pc == machine->start)
		machine->caller_is_interrupted = machine->common->signal && !begins_with_call(machine);

	*span = (struct span){ machine->pc, end, .source = SOURCE_CFI, .saves = machine->state.saves };
	span->kind = current_rule(machine, &span->rule);
	if (span->kind == SPAN_RULE && machine->state.cfa_form == CFA_PLT) {
		function->spans.count--;
		add_plt_spans(machine, *span);
	} else if (function->spans.count > 1 && are_alike(span - 1, span)) {
		function->spans.count--;
		span[-1].end = end;
	}
	machine->pc = end;
}

/* A location can only grow. */
static bool set_location(struct machine *machine)
{
	u64 location = take_address(&machine->code, machine->common->address_encoding);

	if (machine->code.overrun || location < machine->pc)
		return false;
	advance(machine, location - machine->pc);
	return true;
}

/* Return NULL for the registers that do not matter. */
static struct cfi_register *tracked(const struct machine *machine, struct cfi_state *state, u64 reg)
{
	if (reg == machine->common->ra_column)
		return &state->ra;
	if (reg == machine->code.abi->fp_reg)
		return &state->fp;
	return reg == machine->code.abi->sp_reg ? &state->sp : NULL;
}

/* Where REG is among the saves, or -1. */
static int save_index(const struct machine *machine, u64 reg)
{
	return reg < ARRAY_SIZE(machine->common->save_numbers) ? machine->common->save_numbers[reg] - 1 : -1;
}

static inline void set_register(struct machine *machine, u64 reg, struct cfi_register value)
{
	struct cfi_register *slot = tracked(machine, &machine->state, reg);
	int index = save_index(machine, reg);

	if (slot)
		*slot = value;
	if (index >= 0)
		machine->state.saves.at[index] = value.how == CFI_LOCATION ? save_at(&value.location) :
						 SFRAME_SAVE_LOST;
}

static void restore_register(struct machine *machine, u64 reg)
{
	int index = save_index(machine, reg);
	struct cfi_state initial;

	if (index >= 0)
		machine->state.saves.at[index] = machine->common->initial.saves.at[index];
	if (!tracked(machine, &machine->state, reg))
		return;
	initial = machine->common->initial;
	set_register(machine, reg, *tracked(machine, &initial, reg));
}

static struct cfi_register from_cfa(const struct machine *machine, u64 factored, bool deref)
{
	return located(SFRAME_FROM_CFA, 0, factored * machine->common->data_factor, deref);
}

static struct cursor take_expression(struct cursor *code)
{
	return take_block(code, take_uleb128(code));
}

/* The instructions that begin with a register and give it a rule. */
static bool run_register_instruction(struct machine *machine, u8 op)
{
	struct cursor *code = &machine->code;
	u64 reg = take_uleb128(code);
	struct cfi_register value;

	switch (op) {
	case DW_CFA_offset_extended:
	case DW_CFA_val_offset:
		value = from_cfa(machine, take_uleb128(code), op != DW_CFA_val_offset);
		break;
	case DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset_sf:
		value = from_cfa(machine, take_sleb128(code), op != DW_CFA_val_offset_sf);
		break;
	case DW_CFA_GNU_negative_offset_extended:
		value = from_cfa(machine, -take_uleb128(code), true);
		break;
	case DW_CFA_register:
		value = located(SFRAME_FROM_REG, take_uleb128(code), 0, false);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		value = from_expression(take_expression(code), op == DW_CFA_expression);
		break;
	case DW_CFA_undefined:
		value = (struct cfi_register){ .how = CFI_UNDEFINED };
		break;
	case DW_CFA_same_value:
		value = unchanged;
		break;
	case DW_CFA_restore_extended:
		restore_register(machine, reg);
		return true;
	default:
		return false;
	}
	set_register(machine, reg, value);
	return true;
}

static void define_cfa_by_expression(struct machine *machine, struct cursor expression)
{
	const struct arch *arch = machine->common->arch;
	struct cfi_state *state = &machine->state;
	bool is_plt = arch->is_plt_expression &&
		      arch->is_plt_expression(expression.at, expression.end - expression.at, &state->plt_pushed_from);

	state->cfa_form = is_plt ? CFA_PLT : CFA_EXPRESSION;
	state->cfa_expression = from_cfa_expression(expression, state);
}

static bool run_cfa_instruction(struct machine *machine, u8 op)
{
	struct cfi_state *state = &machine->state;
	struct cursor *code = &machine->code;

	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register) {
		state->cfa_form = CFA_REGISTER_OFFSET;
		state->cfa_reg = take_uleb128(code);
	}

	switch (op) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		state->cfa_offset = take_uleb128(code);
		return true;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		state->cfa_offset = take_sleb128(code) * machine->common->data_factor;
		return true;
	case DW_CFA_def_cfa_expression:
		define_cfa_by_expression(machine, take_expression(code));
		return true;
	default:
		return op == DW_CFA_def_cfa_register;
	}
}

static bool run_instruction(struct machine *machine, u8 op)
{
	u64 code_factor = machine->common->code_factor;
	struct cursor *code = &machine->code;
	u8 operand = op & 0x3f;

	switch (op & 0xc0 ?: op) {
	case DW_CFA_advance_loc:
		advance(machine, operand * code_factor);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, take_unsigned(code, 1 << (op - DW_CFA_advance_loc1)) * code_factor);
		return true;
	case DW_CFA_set_loc:
		return set_location(machine);
	case DW_CFA_offset:
		set_register(machine, operand, from_cfa(machine, take_uleb128(code), true));
		return true;
	case DW_CFA_restore:
		restore_register(machine, operand);
		return true;
	case DW_CFA_remember_state:
		vector_push(&machine->remembered, machine->state);
		return true;
	case DW_CFA_restore_state:
		if (!machine->remembered.count)
			return false;
		machine->state = machine->remembered.items[--machine->remembered.count];
		return true;
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		machine->state.ra_signed ^= true;
		return true;
	case DW_CFA_GNU_args_size:
		take_uleb128(code);
		return true;
	case DW_CFA_nop:
		return true;
	default:
		return run_cfa_instruction(machine, op) || run_register_instruction(machine, op);
	}
}

/* From an instruction that is not understood on, nothing is known. */
static void run(struct machine *machine)
{
	while (!cursor_at_end(&machine->code) && !machine->state.lost)
		if (!run_instruction(machine, take_byte(&machine->code)) || machine->code.overrun)
			machine->state.lost = true;
	free(machine->remembered.items);
}

bool cfi_run_initial(struct cfi_common *common, struct cursor instructions)
{
	struct machine machine = { .common = common, .code = instructions };

	for (u32 left = common->arch->callee_saved, nr = 1; left; left &= left - 1)
		common->save_numbers[__builtin_ctz(left)] = nr++;
	machine.state.cfa_reg = SFRAME_NO_REG;
	run(&machine);
	common->initial = machine.state;
	return !machine.remembered.failed;
}

bool cfi_run(const struct cfi_common *common, struct cursor instructions, u64 start, u64 end,
	     u64 wanted_from, struct function *function)
{
	struct machine machine = {
		.common = common, .code = instructions, .state = common->initial,
		.start = start, .pc = start, .wanted_from = wanted_from, .end = end,
		.function = function,
	};

	function->uses_key_b = common->uses_key_b;
	run(&machine);
	advance(&machine, end - start);
	return !machine.remembered.failed;
}
