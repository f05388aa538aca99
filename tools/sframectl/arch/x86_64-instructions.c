// SPDX-License-Identifier: GPL-3.0-or-later
/* What Zydis has decoded, as effects. */
#include <Zydis/Zydis.h>

#include "arch/instruction.h"

enum { AX, DX, CX, BX, SI, DI, BP, SP, R11 = 11 };

struct decoders {
	ZydisDecoder full, minimal;
};

struct decoded {
	ZydisDecodedInstruction zydis;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u64 next;
	struct instruction *out;
};

/* The general register that REG is, or is a part of. */
static u8 general(ZydisRegister reg)
{
	static const u8 by_encoding[] = { AX, CX, DX, BX, SP, BP, SI, DI, 8, 9, 10, 11, 12, 13, 14, 15 };

	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return NO_REG;
	if (reg < ZYDIS_REGISTER_RAX)
		reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return by_encoding[reg - ZYDIS_REGISTER_RAX];
}

static u8 register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? general(operand->reg.value) : NO_REG;
}

static bool is_memory(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
}

static bool is_immediate(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

/* Return NULL if the address is thread-local, or is no single sum of whole registers. */
static struct effect *add_access(const struct decoded *decoded, enum operation operation, u8 reg,
				 const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	struct effect *effect;

	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
	    memory->type == ZYDIS_MEMOP_TYPE_VSIB || decoded->zydis.address_width != 64)
		return NULL;

	effect = add_effect(decoded->out, operation, reg, general(memory->base), memory->disp.value);
	if (memory->base == ZYDIS_REGISTER_RIP)
		effect->offset += decoded->next;
	effect->index = general(memory->index);
	effect->shift = memory->scale ? __builtin_ctz(memory->scale) : 0;
	effect->width = operand->size / 8;
	return effect;
}

static void describe_by_operands(const struct decoded *decoded)
{
	for (unsigned int i = 0; i < decoded->zydis.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (register_of(operand) != NO_REG)
			decoded->out->clobbered |= 1U << register_of(operand);
		else if (is_memory(operand) && !decoded->out->nr_effects)
			add_access(decoded, OP_STORE, NO_REG, operand);
	}
}

/* The functions from here on return false, and add nothing, for the forms that they do not know. */
static bool describe_move(const struct decoded *decoded, bool is_signed)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = to + 1;
	u8 reg = register_of(to);
	struct effect *effect;

	if (is_memory(to))
		return add_access(decoded, OP_STORE, register_of(from), to);
	if (reg == NO_REG)
		return false;

	if (to->size < 32) {
		if (!is_immediate(from) || to->reg.value != ZYDIS_REGISTER_AL)
			return false;
		add_effect(decoded->out, OP_INSERT, reg, reg, from->imm.value.u)->width = 1;
	} else if (is_memory(from)) {
		effect = add_access(decoded, OP_LOAD, reg, from);
		if (!effect)
			return false;
		effect->is_signed = is_signed;
	} else if (is_immediate(from)) {
		add_effect(decoded->out, OP_SET, reg, NO_REG, from->imm.value.s)->width = to->size / 8;
	} else if (register_of(from) != NO_REG && from->size >= 32) {
		add_effect(decoded->out, OP_SET, reg, register_of(from), 0)->width = from->size / 8;
	} else {
		return false;
	}
	return true;
}

static bool describe_arithmetic(const struct decoded *decoded)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *with = to + 1;
	u8 reg = register_of(to), other = register_of(with);
	ZydisMnemonic mnemonic = decoded->zydis.mnemonic;
	struct instruction *out = decoded->out;

	/* That is how a barrier is made, and how a stack is probed. */
	if (is_memory(to) && is_immediate(with) && !with->imm.value.u && mnemonic != ZYDIS_MNEMONIC_AND)
		return true;
	if (reg == NO_REG || to->size < 32 || is_memory(with) || mnemonic == ZYDIS_MNEMONIC_OR)
		return false;

	if (reg == other && (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB))
		add_effect(out, OP_SET, reg, NO_REG, 0);
	else if (to->size != 64 || mnemonic == ZYDIS_MNEMONIC_XOR)
		return false;
	else if (mnemonic == ZYDIS_MNEMONIC_AND && is_immediate(with))
		add_effect(out, OP_MASK, reg, reg, with->imm.value.s);
	else if (mnemonic == ZYDIS_MNEMONIC_AND)
		return false;
	else if (is_immediate(with))
		add_effect(out, OP_SET, reg, reg,
			   mnemonic == ZYDIS_MNEMONIC_ADD ? with->imm.value.s : -with->imm.value.s);
	else
		add_effect(out, mnemonic == ZYDIS_MNEMONIC_ADD ? OP_SET : OP_SUBTRACT, reg, reg, 0)->index = other;
	return true;
}

static bool describe_comparison(const struct decoded *decoded)
{
	const ZydisDecodedOperand *left = &decoded->operands[0], *right = left + 1;
	u8 reg = register_of(left);

	if (reg == NO_REG || left->size < 32 || is_memory(right))
		return false;
	if (decoded->zydis.mnemonic == ZYDIS_MNEMONIC_CMP)
		add_effect(decoded->out, OP_COMPARE, reg, register_of(right),
			   is_immediate(right) ? right->imm.value.s : 0);
	else if (register_of(right) == reg)
		add_effect(decoded->out, OP_COMPARE, reg, NO_REG, 0);
	return true;
}

static bool describe_stack_access(const struct decoded *decoded, bool is_push)
{
	u8 reg = decoded->zydis.operand_count_visible ? register_of(decoded->operands) : NO_REG;

	if (decoded->zydis.operand_width != 64)
		return false;
	if (is_push || reg != NO_REG)
		add_effect(decoded->out, is_push ? OP_STORE : OP_LOAD, reg, SP, is_push ? -8 : 0);
	if (is_push || reg != SP)
		add_effect(decoded->out, OP_SET, SP, SP, is_push ? -8 : 8);
	return true;
}

static bool describe_data_flow(const struct decoded *decoded)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = first + 1;
	struct instruction *out = decoded->out;
	struct effect *effect;

	switch (decoded->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return describe_move(decoded, false);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return describe_move(decoded, true);
	case ZYDIS_MNEMONIC_LEA:
		effect = first->size >= 32 ? add_access(decoded, OP_SET, register_of(first), second) : NULL;
		if (effect)
			effect->width = first->size / 8;
		return effect;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
		return describe_arithmetic(decoded);
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		return describe_comparison(decoded);
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return describe_stack_access(decoded, true);
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		return describe_stack_access(decoded, false);
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_VMOVQ:
		return register_of(second) != NO_REG && add_effect(out, OP_STORE, register_of(second), NO_REG, 0);
	case ZYDIS_MNEMONIC_LEAVE:
		add_effect(out, OP_LOAD, BP, BP, 0);
		return add_effect(out, OP_SET, SP, BP, 8);
	case ZYDIS_MNEMONIC_XCHG:
		if (first->size != 64 || is_memory(first) || is_memory(second))
			return false;
		add_effect(out, OP_SET, register_of(first), register_of(second), 0);
		return add_effect(out, OP_SET, register_of(second), register_of(first), 0);
	default:
		return false;
	}
}

static void describe_transfer(const struct decoded *decoded, enum flow flow)
{
	const ZydisDecodedOperand *operand = decoded->operands;
	struct instruction *out = decoded->out;

	out->flow = flow;
	out->is_direct = is_immediate(operand);
	if (out->is_direct)
		out->target = decoded->next + operand->imm.value.u;
	else if (is_memory(operand))
		add_access(decoded, OP_LOAD, TARGET_REG, operand);
	else
		add_effect(out, OP_SET, TARGET_REG, register_of(operand), 0);
}

static bool describe_control_flow(const struct decoded *decoded)
{
	struct instruction *out = decoded->out;

	switch (decoded->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		describe_transfer(decoded, FLOW_CALL);
		return true;
	case ZYDIS_MNEMONIC_JMP:
		describe_transfer(decoded, FLOW_JUMP);
		return true;
	case ZYDIS_MNEMONIC_JZ:
		describe_transfer(decoded, FLOW_BRANCH_IF_EQUAL);
		return true;
	case ZYDIS_MNEMONIC_JNZ:
		describe_transfer(decoded, FLOW_BRANCH_IF_UNEQUAL);
		return true;
	case ZYDIS_MNEMONIC_RET:
		out->flow = FLOW_RETURN;
		add_effect(out, OP_LOAD, TARGET_REG, SP, 0);
		add_effect(out, OP_SET, SP, SP,
			   8 + (is_immediate(decoded->operands) ? decoded->operands->imm.value.u : 0));
		return true;
	case ZYDIS_MNEMONIC_SYSCALL:
		out->flow = FLOW_SYSTEM_CALL;
		out->clobbered = 1U << AX | 1U << CX | 1U << R11;
		return true;
	case ZYDIS_MNEMONIC_INT3:
		out->is_filler = true;
		/* Fall through. */
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		out->flow = FLOW_TRAP;
		return true;
	case ZYDIS_MNEMONIC_NOP:
		out->is_filler = true;
		return true;
	default:
		/* The loop instructions also write to a register. */
		if (decoded->zydis.meta.category == ZYDIS_CATEGORY_COND_BR && is_immediate(decoded->operands))
			describe_transfer(decoded, FLOW_BRANCH);
		return false;
	}
}

/* Data among code soon decodes as one of these. */
static bool is_unfit_for_programs(const ZydisDecodedInstruction *zydis)
{
	return (zydis->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED && zydis->mnemonic != ZYDIS_MNEMONIC_HLT) ||
	       zydis->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || zydis->meta.category == ZYDIS_CATEGORY_IO ||
	       zydis->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       (zydis->meta.category == ZYDIS_CATEGORY_RET && zydis->mnemonic != ZYDIS_MNEMONIC_RET);
}

/* Zeros are padding or data, though they would add to a byte. */
static bool begins_with_zeros(const struct code *code)
{
	return code->size >= 2 && !code->bytes[0] && !code->bytes[1];
}

static bool decode(void *decoders, const struct code *code, struct instruction *instruction)
{
	const ZydisDecoder *decoder = &((struct decoders *)decoders)->full;
	ZydisDecoderContext context;
	struct decoded decoded;

	if (begins_with_zeros(code) ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, &context, code->bytes, code->size, &decoded.zydis)) ||
	    is_unfit_for_programs(&decoded.zydis))
		return false;
	decoded.operands[0].type = decoded.operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
	if (ZYAN_FAILED(ZydisDecoderDecodeOperands(decoder, &context, &decoded.zydis, decoded.operands,
						   decoded.zydis.operand_count)))
		return false;

	*instruction = (struct instruction){ .size = decoded.zydis.length };
	decoded.next = code->addr + decoded.zydis.length;
	decoded.out = instruction;
	if (!describe_control_flow(&decoded) && !describe_data_flow(&decoded))
		describe_by_operands(&decoded);
	return true;
}

static bool may_move_sp(const ZydisDecodedInstruction *zydis)
{
	enum { ENCODED_SP = 4 };
	const ZydisDecodedInstructionRaw *raw = &zydis->raw;

	switch (zydis->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_ENTER:
		return true;
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_XCHG:
		if (raw->rex.W && !raw->rex.R && raw->modrm.reg == ENCODED_SP)
			return true;
		/* Fall through. */
	default:
		return raw->rex.W && !raw->rex.B && raw->modrm.mod == 3 && raw->modrm.rm == ENCODED_SP;
	}
}

static enum flow outline_flow(const ZydisDecodedInstruction *zydis, bool is_relative)
{
	switch (zydis->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return is_relative ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static bool skim(void *decoders, const struct code *code, struct outline *outline)
{
	ZydisDecodedInstruction zydis;
	const ZydisDecodedInstructionRaw *raw = &zydis.raw;
	u64 next;

	if (begins_with_zeros(code) ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&((struct decoders *)decoders)->minimal, NULL, code->bytes,
						      code->size, &zydis)))
		return false;

	next = code->addr + zydis.length;
	*outline = (struct outline){
		.size = zydis.length, .flow = outline_flow(&zydis, raw->imm->is_relative),
		.is_direct = raw->imm->is_relative, .target = next + raw->imm->value.u,
		.is_filler = zydis.mnemonic == ZYDIS_MNEMONIC_NOP || zydis.mnemonic == ZYDIS_MNEMONIC_INT3,
		.may_move_frame = may_move_sp(&zydis),
	};

	/* Code that is not position-independent has its addresses as they are. */
	if (raw->disp.size == 32 && !raw->modrm.mod)
		outline->address = raw->disp.value + (raw->modrm.rm == 5 ? next : 0);
	else if (zydis.mnemonic == ZYDIS_MNEMONIC_MOV && raw->imm->size == 32)
		outline->address = raw->imm->value.u;
	return true;
}

static void *open_decoder(void)
{
	struct decoders *decoders = calloc(1, sizeof(*decoders));

	if (decoders) {
		ZydisDecoderInit(&decoders->full, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
		decoders->minimal = decoders->full;
		ZydisDecoderEnableMode(&decoders->minimal, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	}
	return decoders;
}

const struct instruction_set instructions_x86_64 = {
	.open_decoder = open_decoder, .close_decoder = free, .decode = decode, .skim = skim,
	.nr_regs = 16, .alignment = 1, .red_zone = 128,
	.number_reg = AX, .result_reg = AX, .second_argument_reg = SI,
	.exit = 60, .exit_group = 231, .sigreturn = 15, .clone = 56, .clone3 = 435,
};
