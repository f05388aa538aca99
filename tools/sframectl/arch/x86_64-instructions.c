// SPDX-License-Identifier: GPL-3.0-or-later
/* What Zydis has decoded, as effects. */
#include <Zydis/Zydis.h>

#include "arch/forms.h"

enum { AX, DX, CX, BX, SI, DI, BP, SP, R11 = 11 };

/* An instruction has at most 15 bytes, and a whole word is read for a field in it. */
#define READ_AHEAD 24

/* A form's key is the bytes before its displacement and its immediate, and a bit above them. */
#define LONGEST_HEAD 7

struct decoder {
	ZydisDecoder zydis;
	struct form newest;
	u8 padded[READ_AHEAD];
	struct forms forms;
};

struct decoded {
	ZydisDecodedInstruction zydis;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct form *form;
	struct instruction *out;
	bool is_one_off;	/* With other numbers in it, it would differ in more than its fields. */
};

static struct field displacement_field(const ZydisDecodedInstructionRaw *raw, bool is_relative)
{
	return (struct field){ raw->disp.offset, -raw->disp.size & 63, !!raw->disp.size, true, is_relative };
}

static struct field immediate_field(const ZydisDecodedInstructionRaw *raw, int factor)
{
	return (struct field){ raw->imm->offset, -raw->imm->size & 63, raw->imm->size ? factor : 0,
			       raw->imm->is_signed, raw->imm->is_relative };
}

static u64 read_field(struct field field, const u8 *bytes, u64 next)
{
	u64 word = get_unaligned_le64(bytes + field.at) << field.unused_bits;
	u64 number = field.is_signed ? (u64)((s64)word >> field.unused_bits) : word >> field.unused_bits;

	return number * field.factor + next * field.is_relative;
}

/* The first effect, whose offset is FACTOR times the immediate. */
static struct effect *add_with_immediate(struct decoded *decoded, enum operation operation, u8 reg, u8 base, int factor)
{
	decoded->form->offset = immediate_field(&decoded->zydis.raw, factor);
	return add_effect(decoded->out, operation, reg, base, 0);
}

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

/* The first effect.  Return NULL if the address is thread-local, or is no single sum of whole registers. */
static struct effect *add_access(struct decoded *decoded, enum operation operation, u8 reg,
				 const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	struct effect *effect;

	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
	    memory->type == ZYDIS_MEMOP_TYPE_VSIB || decoded->zydis.address_width != 64)
		return NULL;

	effect = add_effect(decoded->out, operation, reg, general(memory->base), 0);
	decoded->form->offset = displacement_field(&decoded->zydis.raw, memory->base == ZYDIS_REGISTER_RIP);

	/* AVX-512 scales a short displacement, and a second operand in memory has none.  A zero does not tell. */
	if (decoded->zydis.raw.disp.size && !decoded->zydis.raw.disp.value)
		decoded->is_one_off = true;
	else if (decoded->zydis.raw.disp.size)
		decoded->form->offset.factor = memory->disp.value / decoded->zydis.raw.disp.value;
	effect->index = general(memory->index);
	effect->shift = memory->scale ? __builtin_ctz(memory->scale) : 0;
	effect->width = operand->size / 8;
	return effect;
}

static void describe_by_operands(struct decoded *decoded)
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
static bool describe_move(struct decoded *decoded, bool is_signed)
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
		add_with_immediate(decoded, OP_INSERT, reg, reg, 1)->width = 1;
	} else if (is_memory(from)) {
		effect = add_access(decoded, OP_LOAD, reg, from);
		if (!effect)
			return false;
		effect->is_signed = is_signed;
	} else if (is_immediate(from)) {
		add_with_immediate(decoded, OP_SET, reg, NO_REG, 1)->width = to->size / 8;
	} else if (register_of(from) != NO_REG && from->size >= 32) {
		add_effect(decoded->out, OP_SET, reg, register_of(from), 0)->width = from->size / 8;
	} else {
		return false;
	}
	return true;
}

static bool describe_arithmetic(struct decoded *decoded)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *with = to + 1;
	u8 reg = register_of(to), other = register_of(with);
	ZydisMnemonic mnemonic = decoded->zydis.mnemonic;
	struct instruction *out = decoded->out;

	/* That is how a barrier is made, and how a stack is probed. */
	decoded->is_one_off = is_memory(to) && is_immediate(with) && mnemonic != ZYDIS_MNEMONIC_AND;
	if (decoded->is_one_off && !with->imm.value.u)
		return true;
	if (reg == NO_REG || to->size < 32 || is_memory(with) || mnemonic == ZYDIS_MNEMONIC_OR)
		return false;

	if (reg == other && (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB))
		add_effect(out, OP_SET, reg, NO_REG, 0);
	else if (to->size != 64 || mnemonic == ZYDIS_MNEMONIC_XOR)
		return false;
	else if (mnemonic == ZYDIS_MNEMONIC_AND && is_immediate(with))
		add_with_immediate(decoded, OP_MASK, reg, reg, 1);
	else if (mnemonic == ZYDIS_MNEMONIC_AND)
		return false;
	else if (is_immediate(with))
		add_with_immediate(decoded, OP_SET, reg, reg, mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
	else
		add_effect(out, mnemonic == ZYDIS_MNEMONIC_ADD ? OP_SET : OP_SUBTRACT, reg, reg, 0)->index = other;
	return true;
}

static bool describe_comparison(struct decoded *decoded)
{
	const ZydisDecodedOperand *left = &decoded->operands[0], *right = left + 1;
	u8 reg = register_of(left);

	if (reg == NO_REG || left->size < 32 || is_memory(right))
		return false;
	if (decoded->zydis.mnemonic == ZYDIS_MNEMONIC_CMP)
		add_with_immediate(decoded, OP_COMPARE, reg, register_of(right), 1);
	else if (register_of(right) == reg)
		add_effect(decoded->out, OP_COMPARE, reg, NO_REG, 0);
	return true;
}

static bool describe_stack_access(struct decoded *decoded, bool is_push)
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

static bool describe_data_flow(struct decoded *decoded)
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

static void describe_transfer(struct decoded *decoded, enum flow flow)
{
	const ZydisDecodedOperand *operand = decoded->operands;
	struct instruction *out = decoded->out;

	out->flow = flow;
	out->is_direct = is_immediate(operand);
	if (is_memory(operand))
		add_access(decoded, OP_LOAD, TARGET_REG, operand);
	else if (!out->is_direct)
		add_effect(out, OP_SET, TARGET_REG, register_of(operand), 0);
}

static bool describe_control_flow(struct decoded *decoded)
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
		decoded->is_one_off = true;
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

static void describe_outline(const ZydisDecodedInstruction *zydis, struct form *form)
{
	const ZydisDecodedInstructionRaw *raw = &zydis->raw;

	form->outline = (struct outline){
		.size = zydis->length, .flow = outline_flow(zydis, raw->imm->is_relative),
		.is_direct = raw->imm->is_relative, .may_move_frame = may_move_sp(zydis),
		.is_filler = zydis->mnemonic == ZYDIS_MNEMONIC_NOP || zydis->mnemonic == ZYDIS_MNEMONIC_INT3,
	};
	if (raw->imm->is_relative)
		form->target = immediate_field(raw, 1);

	/* Code that is not position-independent has its addresses as they are. */
	if (raw->disp.size == 32 && !raw->modrm.mod)
		form->address = displacement_field(raw, raw->modrm.rm == 5);
	else if (zydis->mnemonic == ZYDIS_MNEMONIC_MOV && raw->imm->size == 32)
		form->address = immediate_field(raw, 1);
}

static u64 key_of(const u8 *bytes, unsigned int size)
{
	u64 above = 1ULL << 8 * size;

	return (get_unaligned_le64(bytes) & (above - 1)) | above;
}

/* 3DNow! has its opcode last. */
static unsigned int head_size(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *zydis = &decoded->zydis;

	if (decoded->is_one_off || zydis->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return zydis->length;
	return zydis->raw.disp.size ? zydis->raw.disp.offset : zydis->raw.imm->size ? zydis->raw.imm->offset :
	       zydis->length;
}

static const struct form *learn_form(struct decoder *decoder, const u8 *bytes)
{
	struct form *form = &decoder->newest;
	ZydisDecoderContext context;
	struct decoded decoded;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder->zydis, &context, bytes, READ_AHEAD, &decoded.zydis)))
		return NULL;
	*form = (struct form){ 0 };
	describe_outline(&decoded.zydis, form);

	decoded.form = form;
	decoded.out = &form->instruction;
	decoded.is_one_off = false;
	decoded.operands[0].type = decoded.operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
	if (!is_unfit_for_programs(&decoded.zydis) &&
	    ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder->zydis, &context, &decoded.zydis, decoded.operands,
						    decoded.zydis.operand_count))) {
		form->instruction.size = decoded.zydis.length;
		if (!describe_control_flow(&decoded) && !describe_data_flow(&decoded))
			describe_by_operands(&decoded);
	}

	if (head_size(&decoded) <= LONGEST_HEAD) {
		form->key = key_of(bytes, head_size(&decoded));
		keep_form(&decoder->forms, form);
	}
	return form;
}

/* Of the instruction that begins CODE, or NULL.  Its fields are to be read from *BYTES. */
static __always_inline const struct form *form_of(struct decoder *decoder, const struct code *code, const u8 **bytes)
{
	const struct form *form = NULL;

	*bytes = code->bytes;
	if (code->size < READ_AHEAD)
		*bytes = memcpy(decoder->padded, code->bytes, code->size);

	/* Zeros are padding or data, though they would add to a byte. */
	if (!get_unaligned_le16(*bytes))
		return NULL;
	for (unsigned int size = 1; !form && size <= LONGEST_HEAD; size++)
		form = find_form(&decoder->forms, key_of(*bytes, size));
	form = form ?: learn_form(decoder, *bytes);
	return form && form->outline.size <= code->size ? form : NULL;
}

static bool decode(void *decoder, const struct code *code, struct instruction *instruction)
{
	const u8 *bytes;
	const struct form *form = form_of(decoder, code, &bytes);

	if (!form || !form->instruction.size)
		return false;
	*instruction = form->instruction;
	instruction->effects->offset += read_field(form->offset, bytes, code->addr + form->outline.size);
	instruction->target = read_field(form->target, bytes, code->addr + form->outline.size);
	return true;
}

static bool skim(void *decoder, const struct code *code, struct outline *outline)
{
	const u8 *bytes;
	const struct form *form = form_of(decoder, code, &bytes);

	if (!form)
		return false;
	*outline = form->outline;
	outline->target = read_field(form->target, bytes, code->addr + form->outline.size);
	outline->address = read_field(form->address, bytes, code->addr + form->outline.size);
	return true;
}

static void *open_decoder(void)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder)
		ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return decoder;
}

static void close_decoder(void *decoder)
{
	free(((struct decoder *)decoder)->forms.items);
	free(decoder);
}

const struct instruction_set instructions_x86_64 = {
	.open_decoder = open_decoder, .close_decoder = close_decoder, .decode = decode, .skim = skim,
	.nr_regs = 16, .alignment = 1, .red_zone = 128,
	.number_reg = AX, .result_reg = AX, .second_argument_reg = SI,
	.exit = 60, .exit_group = 231, .sigreturn = 15, .clone = 56, .clone3 = 435,
};
