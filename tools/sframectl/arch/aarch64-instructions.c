// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What Capstone has decoded, as effects.  Its account of what an instruction
 * writes has holes, so that is judged by the instruction's form instead.
 */
#include <capstone/capstone.h>

#include "arch/forms.h"

enum { X0, X1, X8 = 8, X16 = 16, X17, FP = 29, LR, SP };

/* No store but SVE's has more bytes in one register. */
#define VECTOR_SIZE 16

#define ADRP_PAGE 4096LL

struct decoder {
	csh handle;
	cs_insn *decoded;
	u64 pages[MAX_REGS];	/* What skimming has last seen an adrp put in each register. */
	struct forms forms;
};

struct decoded {
	u32 word;
	unsigned int id;
	const char *mnemonic;
	const cs_arm64 *detail;
	const cs_arm64_op *operands;
	struct instruction *out;
};

static bool lies_among(arm64_reg reg, arm64_reg first, unsigned int count)
{
	return reg >= first && reg - first < count;
}

static u8 general(arm64_reg reg)
{
	if (lies_among(reg, ARM64_REG_X0, FP))
		return reg - ARM64_REG_X0;
	if (lies_among(reg, ARM64_REG_W0, SP))
		return reg - ARM64_REG_W0;
	return reg == ARM64_REG_FP ? FP : reg == ARM64_REG_LR ? LR :
	       reg == ARM64_REG_SP || reg == ARM64_REG_WSP ? SP : NO_REG;
}

static u8 register_of(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? general(operand->reg) : NO_REG;
}

static unsigned int size_of(const cs_arm64_op *operand)
{
	arm64_reg reg = operand->reg;

	if (lies_among(reg, ARM64_REG_W0, SP) || reg == ARM64_REG_WZR || reg == ARM64_REG_WSP ||
	    lies_among(reg, ARM64_REG_S0, 32))
		return 4;
	if (general(reg) != NO_REG || reg == ARM64_REG_XZR || lies_among(reg, ARM64_REG_D0, 32))
		return 8;
	return lies_among(reg, ARM64_REG_B0, 32) ? 1 : lies_among(reg, ARM64_REG_H0, 32) ? 2 : VECTOR_SIZE;
}

static s64 immediate_of(const cs_arm64_op *operand)
{
	return (u64)operand->imm << operand->shift.value;
}

static bool begins_with(const struct decoded *decoded, const char *prefix)
{
	return !strncmp(decoded->mnemonic, prefix, strlen(prefix));
}

static void clobber(const struct decoded *decoded, u8 reg)
{
	if (reg != NO_REG)
		decoded->out->clobbered |= 1U << reg;
}

/* For the loads and stores of one or two registers, the bytes that each moves; otherwise 0. */
static unsigned int plain_access_size(const struct decoded *decoded)
{
	switch (decoded->id) {
	case ARM64_INS_LDR: case ARM64_INS_LDUR: case ARM64_INS_LDP: case ARM64_INS_LDNP:
	case ARM64_INS_STR: case ARM64_INS_STUR: case ARM64_INS_STP: case ARM64_INS_STNP:
		return size_of(decoded->operands);
	case ARM64_INS_LDRSW: case ARM64_INS_LDURSW:
		return 4;
	case ARM64_INS_LDRH: case ARM64_INS_LDRSH: case ARM64_INS_STRH: case ARM64_INS_STURH:
		return 2;
	case ARM64_INS_LDRB: case ARM64_INS_LDRSB: case ARM64_INS_STRB: case ARM64_INS_STURB:
		return 1;
	default:
		return 0;
	}
}

static void add_access(const struct decoded *decoded, const cs_arm64_op *memory, u8 reg, unsigned int skipped,
		       unsigned int width)
{
	struct effect *effect = add_effect(decoded->out, begins_with(decoded, "st") ? OP_STORE : OP_LOAD, reg,
					   general(memory->mem.base), (s64)memory->mem.disp + skipped);

	effect->index = general(memory->mem.index);
	effect->shift = memory->shift.value;
	effect->is_signed = begins_with(decoded, "ldrs");
	effect->width = width;
}

static void describe_writeback(const struct decoded *decoded, const cs_arm64_op *memory)
{
	const cs_arm64_op *step = memory + 1;
	bool is_after = step < decoded->operands + decoded->detail->op_count;
	u8 base = general(memory->mem.base);

	if (base == NO_REG || (!decoded->detail->writeback && !is_after))
		return;
	if (!is_after)
		add_effect(decoded->out, OP_SET, base, base, memory->mem.disp);
	else if (step->type == ARM64_OP_IMM)
		add_effect(decoded->out, OP_SET, base, base, step->imm);
	else
		add_effect(decoded->out, OP_SET, base, base, 0)->index = register_of(step);
}

/* SVE counts its offsets in vectors, so where it stores is not known; it is never among saved registers. */
static void describe_access(const struct decoded *decoded, const cs_arm64_op *memory)
{
	unsigned int count = memory - decoded->operands, size = count <= 2 ? plain_access_size(decoded) : 0;
	bool is_store = begins_with(decoded, "st");
	bool is_scalable = decoded->operands->reg >= ARM64_REG_Z0 && decoded->operands->reg <= ARM64_REG_Z31;

	is_scalable |= decoded->operands->reg >= ARM64_REG_P0 && decoded->operands->reg <= ARM64_REG_P15;
	for (unsigned int i = 0; i < count && !is_scalable; i++) {
		u8 reg = register_of(&decoded->operands[i]);

		if (size && (is_store || reg != NO_REG))
			add_access(decoded, memory, reg, i * size, size);
		else if (!is_store || (!i && strchr(decoded->mnemonic, 'x')))
			clobber(decoded, reg);
	}
	if (is_store && !size && !is_scalable && begins_with(decoded, "st1") && decoded->operands->vector_index < 0)
		add_access(decoded, memory, NO_REG, 0, count * VECTOR_SIZE / 2);
	describe_writeback(decoded, memory);
}

static bool describe_sum(const struct decoded *decoded, u8 reg, bool subtracts)
{
	const cs_arm64_op *base = &decoded->operands[1], *with = base + 1;
	struct effect *effect;

	if (size_of(decoded->operands) != 8 || register_of(base) == NO_REG ||
	    (with->shift.type != ARM64_SFT_INVALID && with->shift.type != ARM64_SFT_LSL))
		return false;
	if (with->type == ARM64_OP_IMM)
		return add_effect(decoded->out, OP_SET, reg, register_of(base),
				  (subtracts ? -1 : 1) * immediate_of(with));

	effect = add_effect(decoded->out, subtracts ? OP_SUBTRACT : OP_SET, reg, register_of(base), 0);
	effect->index = register_of(with);
	effect->shift = with->shift.value;
	effect->is_signed = with->ext >= ARM64_EXT_SXTB;
	return true;
}

/* Capstone does not give the pattern or the factor. */
static bool describe_count(const struct decoded *decoded, u8 reg)
{
	const unsigned int all_elements = 31;
	unsigned int pattern = decoded->word >> 5 & 31, factor = (decoded->word >> 16 & 15) + 1;
	unsigned int size = decoded->word >> 22 & 3;

	return pattern == all_elements && add_effect(decoded->out, OP_ADD_VECTORS, reg, NO_REG, factor * 8 >> size);
}

static bool describe_assignment(const struct decoded *decoded, u8 reg)
{
	const cs_arm64_op *from = &decoded->operands[1];
	struct instruction *out = decoded->out;
	struct effect *effect;

	/* Capstone has several ids for it. */
	if (!strcmp(decoded->mnemonic, "mov") || decoded->id == ARM64_INS_ADR || decoded->id == ARM64_INS_ADRP) {
		if (from->type == ARM64_OP_REG && size_of(from) == VECTOR_SIZE)
			return false;
		effect = add_effect(out, OP_SET, reg, register_of(from),
				    from->type == ARM64_OP_IMM ? immediate_of(from) : 0);
		effect->width = size_of(decoded->operands);
		return true;
	}

	switch (decoded->id) {
	case ARM64_INS_MOVK:
		effect = add_effect(out, OP_INSERT, reg, reg, from->imm);
		effect->width = 2;
		effect->shift = from->shift.value;
		return true;
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		return describe_sum(decoded, reg, decoded->id == ARM64_INS_SUB);
	case ARM64_INS_AND:
		return from[1].type == ARM64_OP_IMM && size_of(from) == 8 &&
		       add_effect(out, OP_MASK, reg, register_of(from), from[1].imm);
	case ARM64_INS_ADDVL:
	case ARM64_INS_ADDPL:
		return add_effect(out, OP_ADD_VECTORS, reg, register_of(from),
				  from[1].imm * (decoded->id == ARM64_INS_ADDVL ? 8 : 1));
	case ARM64_INS_RDVL:
		return add_effect(out, OP_ADD_VECTORS, reg, NO_REG, from->imm * 8);
	case ARM64_INS_CNTB: case ARM64_INS_CNTH: case ARM64_INS_CNTW: case ARM64_INS_CNTD:
		return describe_count(decoded, reg);
	default:
		return false;
	}
}

static void describe_comparison(const struct decoded *decoded)
{
	const cs_arm64_op *right = &decoded->operands[1];

	if (register_of(decoded->operands) == NO_REG)
		return;
	if (right->type == ARM64_OP_IMM)
		add_effect(decoded->out, OP_COMPARE, register_of(decoded->operands), NO_REG, immediate_of(right));
	else if (!right->shift.value && size_of(right) == 8)
		add_effect(decoded->out, OP_COMPARE, register_of(decoded->operands), register_of(right), 0);
}

static bool writes_no_operand(const struct decoded *decoded)
{
	static const char *const mnemonics[] = { "cmn", "tst", "ccmp", "ccmn", "msr", "sys", "dc", "ic" };

	for (size_t i = 0; i < ARRAY_SIZE(mnemonics); i++)
		if (!strcmp(decoded->mnemonic, mnemonics[i]))
			return true;
	return false;
}

static void describe_data_flow(const struct decoded *decoded)
{
	const cs_arm64_op *end = decoded->operands + decoded->detail->op_count;
	u8 reg = decoded->operands < end ? register_of(decoded->operands) : NO_REG;

	/* The instructions that copy and set memory move all their registers on. */
	if (begins_with(decoded, "cpyf") || begins_with(decoded, "cpyp") || begins_with(decoded, "cpym") ||
	    begins_with(decoded, "cpye") || (begins_with(decoded, "set") && !begins_with(decoded, "setf"))) {
		for (const cs_arm64_op *operand = decoded->operands; operand < end; operand++)
			clobber(decoded,
				operand->type == ARM64_OP_MEM ? general(operand->mem.base) : register_of(operand));
		return;
	}
	for (const cs_arm64_op *operand = decoded->operands; operand < end; operand++) {
		if (operand->type == ARM64_OP_MEM) {
			describe_access(decoded, operand);
			return;
		}
	}

	if (!strcmp(decoded->mnemonic, "cmp"))
		describe_comparison(decoded);
	else if (decoded->id == ARM64_INS_FMOV && register_of(decoded->operands + 1) != NO_REG)
		add_effect(decoded->out, OP_STORE, register_of(decoded->operands + 1), NO_REG, 0);
	else if (reg != NO_REG && !writes_no_operand(decoded) && !describe_assignment(decoded, reg))
		clobber(decoded, reg);
}

static void describe_transfer(const struct decoded *decoded, enum flow flow)
{
	struct instruction *out = decoded->out;
	unsigned int count = decoded->detail->op_count;

	out->flow = flow;
	out->is_direct = count && decoded->operands[count - 1].type == ARM64_OP_IMM;
	if (out->is_direct)
		out->target = decoded->operands[count - 1].imm;
	else
		add_effect(out, OP_SET, TARGET_REG, count ? register_of(decoded->operands) : LR, 0);
}

static bool describe_control_flow(const struct decoded *decoded)
{
	arm64_cc condition = decoded->detail->cc;

	switch (decoded->id) {
	case ARM64_INS_B:
	case ARM64_INS_BC:
		describe_transfer(decoded, condition == ARM64_CC_EQ ? FLOW_BRANCH_IF_EQUAL :
				  condition == ARM64_CC_NE ? FLOW_BRANCH_IF_UNEQUAL :
				  condition == ARM64_CC_LT ? FLOW_BRANCH_IF_LESS :
				  condition == ARM64_CC_INVALID || condition >= ARM64_CC_AL ? FLOW_JUMP : FLOW_BRANCH);
		return true;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
		if (register_of(decoded->operands) != NO_REG)
			add_effect(decoded->out, OP_COMPARE, register_of(decoded->operands), NO_REG, 0);
		describe_transfer(decoded,
				  decoded->id == ARM64_INS_CBZ ? FLOW_BRANCH_IF_EQUAL : FLOW_BRANCH_IF_UNEQUAL);
		return true;
	case ARM64_INS_TBZ: case ARM64_INS_TBNZ:
		describe_transfer(decoded, FLOW_BRANCH);
		return true;
	case ARM64_INS_BR: case ARM64_INS_BRAA: case ARM64_INS_BRAAZ: case ARM64_INS_BRAB: case ARM64_INS_BRABZ:
		describe_transfer(decoded, FLOW_JUMP);
		return true;
	case ARM64_INS_BL: case ARM64_INS_BLR:
	case ARM64_INS_BLRAA: case ARM64_INS_BLRAAZ: case ARM64_INS_BLRAB: case ARM64_INS_BLRABZ:
		describe_transfer(decoded, FLOW_CALL);
		return true;
	case ARM64_INS_RET: case ARM64_INS_RETAA: case ARM64_INS_RETAB:
		describe_transfer(decoded, FLOW_RETURN);
		return true;
	case ARM64_INS_SVC:
		decoded->out->flow = FLOW_SYSTEM_CALL;
		clobber(decoded, X0);
		return true;
	case ARM64_INS_BRK: case ARM64_INS_HLT: case ARM64_INS_UDF:
		decoded->out->flow = FLOW_TRAP;
		return true;
	default:
		return false;
	}
}

/* The instructions that older processors pass over, and whose registers are implied. */
static bool describe_hint(const struct decoded *decoded)
{
	struct instruction *out = decoded->out;
	bool signs = begins_with(decoded, "paci");

	if (!strcmp(decoded->mnemonic, "nop")) {
		out->is_filler = true;
	} else if (decoded->detail->op_count || (!signs && !begins_with(decoded, "auti"))) {
		return false;
	} else if (strstr(decoded->mnemonic, "1716")) {
		clobber(decoded, X17);
	} else {
		add_effect(out, OP_SIGN, LR, LR, 0)->is_signed = signs;
		out->uses_key_b = begins_with(decoded, "pacib");
	}
	return true;
}

/* This leaves INSTRUCTION alone if there is none. */
static void disassemble(struct decoder *decoder, const struct code *code, struct instruction *instruction)
{
	const cs_insn *result = decoder->decoded;
	const u8 *bytes = code->bytes;
	size_t size = code->size;
	uint64_t addr = code->addr;
	struct decoded decoded;

	if (!cs_disasm_iter(decoder->handle, &bytes, &size, &addr, decoder->decoded))
		return;

	*instruction = (struct instruction){ .size = 4, .is_filler = !get_unaligned_le32(code->bytes) };
	decoded = (struct decoded){
		get_unaligned_le32(code->bytes), result->id, result->mnemonic, &result->detail->arm64,
		result->detail->arm64.operands, instruction,
	};
	if (!describe_control_flow(&decoded) && !describe_hint(&decoded))
		describe_data_flow(&decoded);
}

static bool is_adr(u32 word)
{
	return (word & 0x9f000000) == 0x10000000;
}

static bool is_adrp(u32 word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* Return the distance in a b, bl, adr or adrp, and take it out of *WORD.  The rest recur as they are. */
static s64 take_distance(u32 *word)
{
	u32 whole = *word;

	if ((whole & 0x7c000000) == 0x14000000) {
		*word &= 0xfc000000;
		return (s32)(whole << 6) >> 4;
	}
	if (!is_adr(whole) && !is_adrp(whole))
		return 0;
	*word &= 0x9f00001f;
	return (s64)(((s32)(whole << 8) >> 11 & ~3) | (s32)(whole >> 29 & 3)) * (is_adrp(whole) ? ADRP_PAGE : 1);
}

/* A form is what an instruction would be at address 0. */
static bool decode(void *data, const struct code *code, struct instruction *instruction)
{
	struct decoder *decoder = data;
	const struct form *form;
	struct form learnt;
	s64 distance;
	u32 word;

	if (code->addr % 4 || code->size < 4)
		return false;
	word = get_unaligned_le32(code->bytes);
	distance = take_distance(&word);
	form = find_form(&decoder->forms, word);
	if (!form) {
		const u32 bytes = htole32(word);

		learnt = (struct form){ .key = word };
		disassemble(decoder, &(struct code){ (const u8 *)&bytes, 0, sizeof(bytes) }, &learnt.instruction);
		keep_form(&decoder->forms, &learnt);
		form = &learnt;
	}

	*instruction = form->instruction;
	if (instruction->is_direct)
		instruction->target += code->addr + distance;
	else if (instruction->nr_effects && (is_adr(word) || is_adrp(word)))
		instruction->effects->offset += (is_adr(word) ? code->addr : code->addr & -ADRP_PAGE) + distance;
	return instruction->size;
}

/* Capstone has no quicker way than to decode. */
static bool skim(void *data, const struct code *code, struct outline *outline)
{
	struct decoder *decoder = data;
	struct instruction instruction;
	u32 word, written;

	if (!decode(decoder, code, &instruction))
		return false;
	*outline = (struct outline){
		.size = instruction.size, .flow = is_branch(&instruction) ? FLOW_BRANCH : instruction.flow,
		.is_direct = instruction.is_direct, .is_filler = instruction.is_filler, .target = instruction.target,
		.begins_frame = instruction.nr_effects && instruction.effects->operation == OP_SIGN &&
				instruction.effects->is_signed,
	};

	word = get_unaligned_le32(code->bytes);
	written = instruction.clobbered | (instruction.flow == FLOW_CALL ? 1U << LR : 0);
	for_each_effect(effect, &instruction) {
		if (effect->operation == OP_STORE || effect->operation == OP_COMPARE || effect->reg >= MAX_REGS)
			continue;
		if (is_adr(word))
			outline->address = effect->offset;
		else if (effect->base != NO_REG && decoder->pages[effect->base] && effect->index == NO_REG)
			outline->address = decoder->pages[effect->base] + effect->offset;
		decoder->pages[effect->reg] = is_adrp(word) ? effect->offset : 0;
		written |= 1U << effect->reg;
	}
	outline->may_move_frame = written & (1U << LR | 1U << SP);
	return true;
}

static void close_decoder(void *data)
{
	struct decoder *decoder = data;

	if (decoder->decoded)
		cs_free(decoder->decoded, 1);
	cs_close(&decoder->handle);
	free(decoder->forms.items);
	free(decoder);
}

/* Instructions are little-endian in files of both byte orders. */
static void *open_decoder(void)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return NULL;
	if (!cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &decoder->handle) &&
	    !cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON))
		decoder->decoded = cs_malloc(decoder->handle);
	if (decoder->decoded)
		return decoder;
	close_decoder(decoder);
	return NULL;
}

const struct instruction_set instructions_aarch64 = {
	.open_decoder = open_decoder, .close_decoder = close_decoder, .decode = decode, .skim = skim,
	.nr_regs = 32, .alignment = 4,
	.number_reg = X8, .result_reg = X0, .second_argument_reg = X1,
	.exit = 93, .exit_group = 94, .sigreturn = 139, .clone = 220, .clone3 = 435,
};
