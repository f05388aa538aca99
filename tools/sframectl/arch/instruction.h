/* SPDX-License-Identifier: GPL-3.0-or-later */
/* An instruction of any architecture, as far as it bears on frames.  Registers have DWARF's numbers. */
#ifndef ARCH_INSTRUCTION_H
#define ARCH_INSTRUCTION_H

#include "arch/arch.h"

#define MAX_REGS 32

/* What is put here is where an indirect call, jump or return goes. */
#define TARGET_REG MAX_REGS

/* Reads as 0 in a sum, and as anything when it is stored. */
#define NO_REG 0xff

/* SUM is base + (index << shift) + offset. */
enum operation {
	OP_SET,		/* reg = SUM, cut to WIDTH bytes. */
	OP_SUBTRACT,	/* reg = base - (index << shift). */
	OP_MASK,	/* reg = base & offset. */
	OP_INSERT,	/* The WIDTH bytes of reg from bit SHIFT on become offset. */
	OP_ADD_VECTORS,	/* reg = base + offset eighths of SVE's vector length. */
	OP_SIGN,	/* reg is signed for pointer authentication, or no longer if !is_signed. */
	OP_LOAD,	/* reg = the WIDTH bytes at SUM. */
	OP_STORE,	/* The WIDTH bytes at SUM become reg.  Address 0 stands for a vector register. */
	OP_COMPARE,	/* A branch, this one or the next instruction, compares reg with SUM. */
};

struct effect {
	u8 operation, reg, base, index, shift;
	bool is_signed;		/* What is loaded, or the index, is extended by its sign. */
	u16 width;
	s64 offset;
};

enum flow {
	FLOW_NEXT,
	FLOW_SYSTEM_CALL,
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_BRANCH_IF_LESS,
	FLOW_BRANCH_IF_EQUAL,
	FLOW_BRANCH_IF_UNEQUAL,
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* The effects all read before any writes.  Those of a call leave out its return address. */
struct instruction {
	u8 size, flow, nr_effects;
	bool is_direct, is_filler, uses_key_b;
	u32 clobbered;		/* Registers that change in some other way. */
	u64 target;		/* If it is direct. */
	struct effect effects[3];
};

#define for_each_effect(item, instruction)					\
	for (const struct effect *item = (instruction)->effects;		\
	     item < (instruction)->effects + (instruction)->nr_effects; item++)

static inline bool is_branch(const struct instruction *instruction)
{
	return instruction->flow >= FLOW_BRANCH && instruction->flow <= FLOW_BRANCH_IF_UNEQUAL;
}

static inline bool can_fall_through(const struct instruction *instruction)
{
	return instruction->flow < FLOW_JUMP;
}

static inline struct effect *add_effect(struct instruction *instruction, enum operation operation, u8 reg,
					u8 base, s64 offset)
{
	struct effect *effect = &instruction->effects[instruction->nr_effects++];

	*effect = (struct effect){
		.operation = operation, .reg = reg, .base = base, .index = NO_REG,
		.width = SFRAME_WORD_SIZE, .offset = offset,
	};
	return effect;
}

/* What can be told of an instruction in a fraction of the time. */
struct outline {
	u8 size, flow;		/* Any branch is FLOW_BRANCH. */
	bool is_direct, is_filler;
	bool begins_frame;	/* It is valid only while the stack is as the function found it. */
	bool may_move_frame;	/* It is no return, and may change the stack pointer or the link register. */
	u64 target;
	u64 address;		/* That it makes or reads, or 0. */
};

struct instruction_set {
	/* A decoder serves one thread.  There is none without memory. */
	void *(*open_decoder)(void);
	void (*close_decoder)(void *decoder);

	/* Return false unless CODE begins with an instruction that a program can have. */
	bool (*decode)(void *decoder, const struct code *code, struct instruction *instruction);

	/* The same, for code that is read straight through.  It can accept more. */
	bool (*skim)(void *decoder, const struct code *code, struct outline *outline);

	u8 nr_regs, alignment;

	/* How far below the stack pointer a signal leaves the stack alone. */
	u8 red_zone;

	/* Linux's system calls: three registers, and the calls that do not simply return. */
	u8 number_reg, result_reg, second_argument_reg;
	u16 exit, exit_group, sigreturn, clone, clone3;
};

extern const struct instruction_set instructions_aarch64, instructions_x86_64;

#endif
