// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>

#include "describe.h"
#include "excerpt.h"
#include "flow/infer.h"

/* The analysis knows only small addresses.  An instruction can depend on its place in a page. */
#define ANALYSIS_BASE (1 << 28)
#define KEPT_ADDRESS_BITS 0xffff

struct relocator {
	struct pieces *pieces;
	u64 distance;
};

int read_frames(struct eh_frame *frames, const void *eh_frame, size_t size, struct range text)
{
	struct excerpt excerpt;
	struct unwind_info info = { .object = &excerpt.object, .frames = frames };

	*frames = (struct eh_frame){ 0 };
	make_excerpt(&excerpt, &(struct code){ NULL, text.start, text.end - text.start });
	if (eh_frame_read_region(&info, &(struct region){ eh_frame, (uintptr_t)eh_frame, size }))
		return 0;
	return frames->commons.failed || frames->fdes.failed ? -ENOMEM : -EINVAL;
}

void free_frames(struct eh_frame *frames)
{
	free(frames->commons.items);
	free(frames->fdes.items);
}

void describe_fde(struct pieces *pieces, const struct eh_frame *frames, const struct fde *fde)
{
	struct function function = { 0 };

	if (pieces->last && pieces->last->range.end > fde->start)
		return;
	if (cfi_run(&frames->commons.items[fde->common], fde->instructions, fde->start, fde->end, fde->start, &function))
		add_piece(pieces, &function);
	else
		pieces->error = -ENOMEM;
	free(function.spans.items);
}

/* The analysis has no more use for the spans that it hands over. */
static void relocate_function(const struct function *function, void *context)
{
	const struct relocator *relocator = context;

	vector_for_each(span, &function->spans) {
		span->start += relocator->distance;
		span->end += relocator->distance;
	}
	add_piece(relocator->pieces, function);
}

void describe_instructions(struct pieces *pieces, const struct code *code)
{
	const struct code moved = { code->bytes, ANALYSIS_BASE + (code->addr & KEPT_ADDRESS_BITS), code->size };
	struct relocator relocator = { pieces, code->addr - moved.addr };
	const struct range open = range_of(&moved);
	struct workshop workshop;
	struct excerpt excerpt;
	bool has_begun;

	if (!NATIVE_ARCH.instruction_set || code->size > MOST_ANALYSED_BYTES) {
		pieces->error = NATIVE_ARCH.instruction_set ? -E2BIG : -EOPNOTSUPP;
		return;
	}

	make_excerpt(&excerpt, &moved);
	has_begun = workshop_begin_excerpt(&workshop, &excerpt.object);
	if (has_begun)
		infer_rules(&workshop, &(struct task){
			.open = &open, .nr_open = 1, .starts = &open.start, .nr_starts = 1,
			.take_function = relocate_function, .context = &relocator,
		});
	if (!has_begun || workshop.lacks_memory)
		pieces->error = -ENOMEM;
	workshop_end(&workshop);
}
