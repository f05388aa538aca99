// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/param.h>

#include "flow/survey.h"

/* No toolchain aligns functions to more, and the search for the end of padding has to be bounded. */
#define MOST_PADDING 128

/* Marks are looked at several at a time, so the last are followed by zeros. */
#define WINDOW 8
typedef u16 window __attribute__((vector_size(WINDOW * sizeof(u16))));
typedef window unaligned_window __attribute__((aligned(sizeof(u16)), may_alias));

static unaligned_window *window_at(const struct survey *survey, u64 addr)
{
	return (unaligned_window *)&survey->marks[addr - survey->code.addr];
}

/* All ones in the first COUNT places. */
static window first_places(u64 count)
{
	return (window)((window){ 0, 1, 2, 3, 4, 5, 6, 7 } < (u16)MIN(count, WINDOW));
}

static bool has_any(window marks)
{
	const union { window whole; u64 halves[2]; } both = { marks };

	return both.halves[0] | both.halves[1];
}

bool survey_begin(struct survey *survey, struct workshop *workshop, const struct code *code)
{
	*survey = (struct survey){
		.workshop = workshop, .code = *code,
		.marks = calloc(code->size + WINDOW, sizeof(*survey->marks)),
		.numbers = calloc(code->size, sizeof(*survey->numbers)),
	};
	return survey->marks && survey->numbers;
}

void survey_free(struct survey *survey)
{
	survey->workshop->lacks_memory |= !survey->marks || !survey->numbers || survey->data_addresses.failed ||
					  survey->calls.failed || survey->claims.failed || survey->functions.failed;
	free(survey->marks);
	free(survey->numbers);
	free(survey->data_addresses.items);
	free(survey->calls.items);
	free(survey->claims.items);
	free(survey->functions.items);
}

void open_range(struct survey *survey, u64 start, u64 end)
{
	/* Reading first would take two faults for each page. */
	for (; end - start >= WINDOW; start += WINDOW)
		*window_at(survey, start) = first_places(WINDOW) & MARK_OPEN;
	*window_at(survey, start) |= first_places(end - start) & MARK_OPEN;
}

u64 next_marked(const struct survey *survey, u64 addr, u64 end, u16 marks, u16 flipped)
{
	while (addr < end && !has_any((*window_at(survey, addr) ^ flipped) & marks))
		addr += WINDOW;
	while (addr < end && !((marks_at(survey, addr) ^ flipped) & marks))
		addr++;
	return MIN(addr, end);
}

struct code code_from(const struct survey *survey, u64 addr)
{
	u64 skipped = addr - survey->code.addr;

	return (struct code){ survey->code.bytes + skipped, addr, survey->code.size - skipped };
}

static inline bool is_free(const struct survey *survey, u64 addr, u64 size)
{
	if (addr - survey->code.addr >= survey->code.size)
		return false;
	for (u64 i = 0; i < size; i += WINDOW)
		if (has_any((*window_at(survey, addr + i) ^ MARK_OPEN) & (MARK_OPEN | MARK_CLAIMED) &
			    first_places(size - i)))
			return false;
	return true;
}

bool decode_at(const struct survey *survey, u64 addr, struct instruction *instruction)
{
	struct workshop *workshop = survey->workshop;
	struct code code;

	if (--workshop->budget < 0 || !is_unclaimed(survey, addr))
		return false;
	code = code_from(survey, addr);
	return workshop->machine.set->decode(workshop->decoder, &code, instruction) &&
	       is_free(survey, addr, instruction->size);
}

u64 skip_padding(const struct survey *survey, u64 addr)
{
	for (u64 limit = addr + MOST_PADDING, size; addr < limit && is_unclaimed(survey, addr); addr += size) {
		const struct code code = code_from(survey, addr);

		size = survey->workshop->machine.arch->filler_size(&code);
		if (!size || !is_free(survey, addr, size) || marks_at(survey, addr) & (MARK_ENTRY | MARK_JUMPED_TO))
			break;
	}
	return addr;
}

static void note_outline(struct survey *survey, u64 addr, const struct outline *outline)
{
	survey->moves_frame |= outline->may_move_frame;
	if (outline->is_direct)
		add_marks(survey, outline->target, outline->flow == FLOW_CALL ? MARK_ENTRY : MARK_JUMPED_TO);
	if (outline->is_direct && outline->flow == FLOW_CALL && marks_at(survey, outline->target))
		vector_push(&survey->calls, (struct call_site){ addr, outline->target, outline->size });

	add_marks(survey, outline->address, MARK_POINTED_TO);
	if (outline->address && find_load(survey->workshop->object, outline->address, 1))
		vector_push(&survey->data_addresses, outline->address);
}

/* After data, the sweep finds its step again at the latest where a function is known to begin. */
static u64 size_up_to_anchor(const struct survey *survey, u64 addr, u64 size)
{
	if (size <= WINDOW &&
	    !has_any(*window_at(survey, addr + 1) & (MARK_ENTRY | MARK_POINTED_TO) & first_places(size - 1)))
		return size;
	for (u64 i = 1; i < size; i++)
		if (looks_like_start(survey, addr + i))
			return i;
	return size;
}

void sweep_range(struct survey *survey, u64 start, u64 end)
{
	const struct workshop *workshop = survey->workshop;
	const unsigned int alignment = workshop->machine.set->alignment;
	u16 next_marks = MARK_AFTER_END;

	for (u64 addr = roundup(start, alignment), size; addr < end; addr += size) {
		const struct code code = { code_from(survey, addr).bytes, addr, end - addr };
		struct outline outline;

		if (!workshop->machine.set->skim(workshop->decoder, &code, &outline)) {
			size = alignment;
			next_marks = MARK_AFTER_END;
			continue;
		}
		size = size_up_to_anchor(survey, addr, outline.size);
		if (outline.is_filler) {
			add_marks(survey, addr, MARK_INSTRUCTION);
			next_marks |= next_marks & MARK_AFTER_CALL ? MARK_AFTER_END : 0;
			continue;
		}

		add_marks(survey, addr,
			  MARK_INSTRUCTION | next_marks | (outline.begins_frame && next_marks ? MARK_ENTRY : 0));
		note_outline(survey, addr, &outline);
		next_marks = outline.flow >= FLOW_JUMP || size < outline.size ? MARK_AFTER_END :
			     outline.flow == FLOW_CALL ? MARK_AFTER_CALL : 0;
	}
}

/* What follows a call that returns is seldom reached in another way too, and is never a function. */
static void mark_called_last(struct survey *survey)
{
	vector_for_each(call, &survey->calls)
		*number_at(survey, call->target) = 0;
	vector_for_each(call, &survey->calls) {
		u64 next = skip_padding(survey, call->addr + call->size);
		bool is_last = next != call->addr + call->size ||
			       marks_at(survey, next) & (MARK_ENTRY | MARK_JUMPED_TO);

		*number_at(survey, call->target) += is_last ? 1 : -1;
	}
	vector_for_each(call, &survey->calls)
		if ((s32)*number_at(survey, call->target) > 0 &&
		    looks_like_start(survey, skip_padding(survey, call->addr + call->size)))
			add_marks(survey, call->target, MARK_CALLED_LAST);
}

void finish_sweeping(struct survey *survey)
{
	mark_called_last(survey);
	vector_sort_by_address(&survey->data_addresses);
}

/* Of COUNT sorted items, each of which begins with an address, how many are not above ADDR? */
static size_t count_up_to(const void *items, size_t count, size_t item_size, u64 addr)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const u8 *)items + middle * item_size) <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u64 next_data_address(const struct survey *survey, u64 addr)
{
	size_t next = count_up_to(survey->data_addresses.items, survey->data_addresses.count, sizeof(addr), addr);

	return next < survey->data_addresses.count ? survey->data_addresses.items[next] : UINT64_MAX;
}

size_t first_call_from(const struct survey *survey, u64 addr)
{
	return count_up_to(survey->calls.items, survey->calls.count, sizeof(*survey->calls.items), addr - 1);
}

bool starts_function(const struct survey *survey, u64 addr)
{
	size_t count = count_up_to(survey->starts, survey->nr_starts, sizeof(addr), addr);

	return count && survey->starts[count - 1] == addr;
}

const struct claim *claim_at(const struct survey *survey, u64 addr)
{
	return marks_at(survey, addr) & MARK_CLAIM_START ? &survey->claims.items[*number_at(survey, addr)] : NULL;
}

bool add_claim(struct survey *survey, const struct span *span, bool is_as_before)
{
	struct claim *last = survey->claims.count ? &survey->claims.items[survey->claims.count - 1] : NULL;
	u32 function = survey->functions.count - 1;

	if (!is_free(survey, span->start, span->end - span->start))
		return false;
	if (last && last->function == function && last->span.end == span->start &&
	    (is_as_before || are_alike(&last->span, span)))
		last->span.end = span->end;
	else
		vector_push(&survey->claims, (struct claim){ *span, function });
	if (survey->claims.failed)
		return false;

	for (u64 addr = span->start; addr < span->end; addr += WINDOW)
		*window_at(survey, addr) |= (first_places(span->end - addr) & MARK_CLAIMED) |
					    (first_places(addr == span->start) & MARK_CLAIM_START);
	survey->nr_claimed++;
	*number_at(survey, span->start) = survey->claims.count - 1;
	return true;
}
