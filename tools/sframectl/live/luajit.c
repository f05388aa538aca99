// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A trace is never called and never returns, so its instructions cannot prove a rule.  It runs
 * in the interpreter's frame, which it may enlarge once near its start.  It then either shrinks the
 * frame again and jumps away, or is a loop that the interpreter has jumped to.  So at one end or
 * the other, the frame is the interpreter's.
 */
#include "live/luajit.h"
#include "util/allocate.h"

/* The interpreter's, with the two more registers that it saves for a trace. */
#define FRAME_SIZE 96

/* Within a trace, a branch forwards is a short one.  Others lead to another trace. */
#define SHORT_BRANCH_SIZE 2

/* Its option sizemcode is 32 or 64 KB unless a program sets it. */
#define LARGEST_AREA (1 << 20)

/* An area begins with its place in a list, and with a CIE that has no rules, for the sake of its handler. */
struct area_header {
	u64 next, size;
	u32 cie_length, cie_id;
	char cie_start[5];	/* Its version and its augmentation. */
};

/* Each of the addresses is the end of an instruction. */
struct trace {
	u64 start, enlarged_at, shrunk_at, end;
	s32 enlarged_by, shrunk_by;
	bool is_other_code;
};

static void note_stack_move(struct trace *trace, const struct instruction *instruction, u32 sp)
{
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
static struct trace read_trace(const struct graph *graph, struct code code)
{
	const struct instruction_set *set = graph->machine.set;
	struct trace trace = { .start = code.addr, .enlarged_at = code.addr, .end = code.addr };
	struct instruction instruction;
	struct outline outline;
	u64 reach = 0;

	while (code.size && set->skim(graph->decoder, &code, &outline) && outline.flow <= FLOW_JUMP) {
		trace.end += outline.size;
		if (outline.may_move_frame && set->decode(graph->decoder, &code, &instruction))
			note_stack_move(&trace, &instruction, graph->machine.abi->sp_reg);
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

static void add_frame(told_list *told, struct told_way frame, u64 start, u64 end, s32 extra_size)
{
	frame.range = (struct range){ start, end };
	frame.way.sp.offset = FRAME_SIZE + extra_size;
	frame.way.pc.offset = frame.way.sp.offset - SFRAME_WORD_SIZE;
	frame.way.fp = (struct place){ frame.way.sp.reg, true, frame.way.pc.offset - SFRAME_WORD_SIZE };
	*vector_add(told) = frame;
}

static void tell_of_trace(const struct machine *machine, const struct trace *trace, told_list *told)
{
	s32 extra_size = trace->shrunk_by ?: trace->enlarged_by;
	u64 shrunk_at = trace->shrunk_by ? trace->shrunk_at : trace->end;
	u64 last_move = trace->shrunk_by || !trace->enlarged_by ? shrunk_at : trace->enlarged_at;
	const struct told_way frame = { .way = way_at_entry(machine), .witness = last_move - STACKTRACE_CODE_BLOCK };

	if (trace->is_other_code || extra_size < trace->enlarged_by || extra_size > LARGEST_AREA)
		return;
	add_frame(told, frame, trace->start, trace->enlarged_at, extra_size - trace->enlarged_by);
	add_frame(told, frame, trace->enlarged_at, shrunk_at, extra_size);
	add_frame(told, frame, shrunk_at, trace->end, 0);
}

/* Neighbouring areas are one mapping. */
static bool find_area(struct snapshot *snapshot, u64 addr, struct range *area)
{
	const struct snapshot_page *page = read_page(snapshot, addr);
	struct area_header header;

	for (area->end = page ? page->memory.mapping.start : addr + 1; area->end <= addr; area->end += header.size) {
		area->start = area->end;
		if (read_bytes(snapshot, area->start, &header, sizeof(header)) != sizeof(header) ||
		    header.next % CODE_PAGE || !header.size || header.size % CODE_PAGE || header.size > LARGEST_AREA ||
		    header.cie_id || memcmp(header.cie_start, "\1zPR", sizeof(header.cie_start)))
			return false;
	}
	return page;
}

void tell_of_traces(const struct graph *graph, u64 addr, told_list *told)
{
	struct range area = { 0 };
	struct code code;
	u8 *bytes;

	if (graph->machine.abi != sframe_abi(SFRAME_ABI_AMD64) || !find_area(graph->snapshot, addr, &area))
		return;
	vector_for_each(frame, told)
		if (frame->range.start >= area.start && frame->range.start < area.end)
			return;

	bytes = allocated(malloc(area.end - area.start));
	code = (struct code){ bytes, area.start, read_bytes(graph->snapshot, area.start, bytes, area.end - area.start) };
	for (u64 done = 0; done < code.size;) {
		struct trace trace = read_trace(graph, (struct code){ bytes + done, code.addr + done, code.size - done });

		tell_of_trace(&graph->machine, &trace, told);
		done = trace.end - code.addr;
	}
	free(bytes);
}
