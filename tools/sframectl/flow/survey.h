/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A stretch of code that is being analysed, with what is known of each of its bytes. */
#ifndef FLOW_SURVEY_H
#define FLOW_SURVEY_H

#include "elf/links.h"
#include "flow/state.h"

/* What serves all the surveys of one object. */
struct workshop {
	const struct object *object;
	struct machine machine;
	struct links links;
	struct range plt;
	void *decoder;
	bool is_excerpt;	/* The object is a part of some code, so a jump out of it is no sign of data. */

	/* How many more instructions may be looked at.  That keeps the work linear, whatever the code. */
	s64 budget;
	bool lacks_memory;
};

enum mark {
	MARK_OPEN = 1 << 0,		/* Nothing else describes the byte. */
	MARK_EXPORTED = 1 << 1,		/* A function that other code may call, as the ABI says. */

	/* From reading straight through, which data among the code can mislead. */
	MARK_INSTRUCTION = 1 << 2,
	MARK_AFTER_END = 1 << 3,	/* Nothing falls into it, or only a call, and through padding. */
	MARK_AFTER_CALL = 1 << 4,
	MARK_JUMPED_TO = 1 << 5,
	MARK_POINTED_TO = 1 << 6,
	MARK_ENTRY = 1 << 7,		/* Called, or exported. */

	MARK_TRIED = 1 << 8,		/* As the start of a function. */
	MARK_TRACED = 1 << 9,
	MARK_REFUSED = 1 << 10,
	MARK_FUTILE = 1 << 11,		/* A trace has been here, and has found no return. */
	MARK_CLAIMED = 1 << 12,		/* Part of an instruction that has been traced for good. */
	MARK_CLAIM_START = 1 << 13,
	MARK_CALLED_LAST = 1 << 14,	/* Its callers do not seem to expect it to return. */
	MARK_NUMBERED = 1 << 15,	/* Some trace has had a node here. */
};

/* What a caller needs to know of a function. */
struct summary {
	u32 preserved;
	bool may_return, does_return;
};

struct traced_function {
	u64 start;
	struct summary summary;
	bool is_conventional;	/* It saves registers, and restores them, as compiled C does. */
	bool is_proved, fp_is_scratch, uses_key_b;
};

struct claim {
	struct span span;
	u32 function;
};

struct call_site {
	u64 addr, target;
	u8 size;
};

struct survey {
	struct workshop *workshop;
	struct code code;
	u16 *marks;

	/* At the start of a claimed instruction, its claim's index.  Elsewhere, for a trace to use. */
	u32 *numbers;

	/* Where functions are known to begin, open or not; sorted. */
	const u64 *starts;
	size_t nr_starts;

	VECTOR(u64) data_addresses;	/* What the code refers to, sorted. */
	VECTOR(struct call_site) calls;	/* Of open code, in order. */
	bool moves_frame;		/* As an outline has it, of any instruction. */

	u64 nr_futile, nr_claimed;	/* Instructions. */
	VECTOR(struct claim) claims;
	VECTOR(struct traced_function) functions;
};

/* Nothing is open at first.  Free the survey whether or not this succeeds. */
bool survey_begin(struct survey *survey, struct workshop *workshop, const struct code *code);
void survey_free(struct survey *survey);

static inline u16 marks_at(const struct survey *survey, u64 addr)
{
	return addr - survey->code.addr < survey->code.size ? survey->marks[addr - survey->code.addr] : 0;
}

static inline bool is_unclaimed(const struct survey *survey, u64 addr)
{
	return (marks_at(survey, addr) & (MARK_OPEN | MARK_CLAIMED)) == MARK_OPEN;
}

static inline bool looks_like_start(const struct survey *survey, u64 addr)
{
	return marks_at(survey, addr) & MARK_ENTRY ||
	       (marks_at(survey, addr) & MARK_POINTED_TO && !(addr % FUNCTION_ALIGNMENT));
}

/* Only open code takes marks. */
static inline void add_marks(struct survey *survey, u64 addr, u16 marks)
{
	if (marks_at(survey, addr))
		survey->marks[addr - survey->code.addr] |= marks;
}

static inline u32 *number_at(const struct survey *survey, u64 addr)
{
	return &survey->numbers[addr - survey->code.addr];
}

/* Both lie within the survey's code.  Open every range before sweeping any. */
void open_range(struct survey *survey, u64 start, u64 end);
void sweep_range(struct survey *survey, u64 start, u64 end);
void finish_sweeping(struct survey *survey);

/* The first address from ADDR on that has any of MARKS, or lacks one of those that are FLIPPED; or END. */
u64 next_marked(const struct survey *survey, u64 addr, u64 end, u16 marks, u16 flipped);

/* From ADDR, which has marks, to the end of the survey's code. */
struct code code_from(const struct survey *survey, u64 addr);

/* Fail unless all of the instruction is open and unclaimed, and the budget allows it. */
bool decode_at(const struct survey *survey, u64 addr, struct instruction *instruction);

/* Return the first address from ADDR on that is not unclaimed padding. */
u64 skip_padding(const struct survey *survey, u64 addr);

/* The lowest address above ADDR that the code refers to. */
u64 next_data_address(const struct survey *survey, u64 addr);

/* An index into the calls, or their number. */
size_t first_call_from(const struct survey *survey, u64 addr);

bool starts_function(const struct survey *survey, u64 addr);

/* The claim on the instruction that begins at ADDR, or NULL. */
const struct claim *claim_at(const struct survey *survey, u64 addr);

/*
 * Make SPAN, which is one instruction, the last function's.  Return false if it overlaps another.
 * IS_AS_BEFORE promises that it is like the one that was claimed last.
 */
bool add_claim(struct survey *survey, const struct span *span, bool is_as_before);

#endif
