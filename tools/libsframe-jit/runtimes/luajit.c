// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A trace is never called and never returns, so its instructions cannot prove a rule.  It runs
 * in the interpreter's frame, which it may enlarge once near its start.  It then either shrinks the
 * frame again and jumps away, or is a loop that the interpreter has jumped to.  So at one end or
 * the other, the frame is the interpreter's.
 */
#include "arch/instruction.h"
#include "excerpt.h"
#include "runtimes/luajit.h"

/* The interpreter's, with the two more registers that it saves for a trace. */
#define FRAME_SIZE 96

/* Within a trace, a branch forwards is a short one.  Others lead to another trace. */
#define SHORT_BRANCH_SIZE 2

/* An area begins with its own CIE and FDE, which have no rules. */
#define MOST_BEFORE_TRACES 128

/* Each of the addresses is the end of an instruction. */
struct trace {
	u64 start, enlarged_at, shrunk_at, end;
	s32 enlarged_by, shrunk_by;
	bool is_other_code;
};

bool is_luajit_area(const struct eh_frame *frames, const void *eh_frame)
{
	const struct fde *fde = frames->fdes.items;

	return fde->start - (uintptr_t)eh_frame <= MOST_BEFORE_TRACES &&
	       frames->commons.items[fde->common].initial.cfa_reg == SFRAME_NO_REG &&
	       (cursor_at_end(&fde->instructions) || *fde->instructions.at == DW_CFA_nop);
}

static void note_stack_move(struct trace *trace, const struct instruction *instruction)
{
	u32 sp = native_object.abi->sp_reg;

	trace->is_other_code |= instruction->clobbered >> sp & 1;
	for_each_effect(effect, instruction) {
		if (effect->reg != sp || effect->operation == OP_STORE || effect->operation == OP_COMPARE)
			continue;
		if (instruction->nr_effects > 1 || effect->operation != OP_SET || effect->base != sp ||
		    effect->index != NO_REG || effect->offset % 16 || trace->shrunk_by ||
		    (effect->offset < 0 && trace->enlarged_by)) {
			trace->is_other_code = true;
		} else if (effect->offset < 0) {
			trace->enlarged_at = trace->end;
			trace->enlarged_by = -effect->offset;
		} else {
			trace->shrunk_at = trace->end;
			trace->shrunk_by = effect->offset;
		}
	}
}

/* Read from the start of CODE to the first jump that no branch skips. */
static struct trace read_trace(void *decoder, struct code code)
{
	const struct instruction_set *set = NATIVE_ARCH.instruction_set;
	struct trace trace = { .start = code.addr, .enlarged_at = code.addr, .end = code.addr };
	struct instruction instruction;
	struct outline outline;
	u64 reach = 0;

	while (code.size && set->skim(decoder, &code, &outline) && outline.flow <= FLOW_JUMP) {
		trace.end += outline.size;
		if (outline.may_move_frame && set->decode(decoder, &code, &instruction))
			note_stack_move(&trace, &instruction);
		if (outline.flow == FLOW_JUMP && reach < trace.end)
			return trace;
		if (outline.is_direct && outline.size == SHORT_BRANCH_SIZE && outline.target > reach)
			reach = outline.target;
		code = (struct code){ code.bytes + outline.size, trace.end, code.size - outline.size };
	}
	trace.end += trace.end == trace.start;
	trace.is_other_code = true;
	return trace;
}

static void add_frame(struct function *function, u64 start, u64 end, s32 extra_size)
{
	struct sframe_rule rule = sframe_pushed_rule(native_object.abi->sp_reg, FRAME_SIZE + extra_size);

	rule.fp = sframe_saved_at(-2 * SFRAME_WORD_SIZE);
	if (start < end)
		add_span(function, start, end, SPAN_RULE, &rule);
}

static void describe_trace(struct pieces *pieces, const struct trace *trace)
{
	s32 extra_size = trace->shrunk_by ?: trace->enlarged_by;
	u64 shrunk_at = trace->shrunk_by ? trace->shrunk_at : trace->end;
	struct function function = { 0 };

	if (trace->is_other_code || extra_size < trace->enlarged_by)
		return;
	add_frame(&function, trace->start, trace->enlarged_at, extra_size - trace->enlarged_by);
	add_frame(&function, trace->enlarged_at, shrunk_at, extra_size);
	add_frame(&function, shrunk_at, trace->end, 0);
	add_piece(pieces, &function);
	free(function.spans.items);
}

void describe_traces(struct pieces *pieces, const struct code *code)
{
	void *decoder = NATIVE_ABI == SFRAME_ABI_AMD64 ? NATIVE_ARCH.instruction_set->open_decoder() : NULL;

	if (!decoder)
		return;
	for (u64 done = 0; done < code->size;) {
		struct trace trace = read_trace(decoder, (struct code){ code->bytes + done, code->addr + done,
									code->size - done });

		describe_trace(pieces, &trace);
		done = trace.end - code->addr;
	}
	NATIVE_ARCH.instruction_set->close_decoder(decoder);
}
