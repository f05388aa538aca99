// SPDX-License-Identifier: GPL-3.0-or-later
#include "describe.h"
#include "directory.h"
#include "runtimes/hooks.h"
#include "runtimes/hotspot.h"
#include "runtimes/luajit.h"
#include "runtimes/watch.h"

/* Only a zero word says where a registered .eh_frame ends. */
#define MOST_EH_FRAME_BYTES INT32_MAX

/* A wider gap between two functions can hold a third, which has no FDE. */
#define MOST_PADDING 15

static void follow_frames(const void *eh_frame, bool are_new)
{
	struct eh_frame frames;
	size_t count = read_frames(&frames, eh_frame, MOST_EH_FRAME_BYTES, (struct range){ 0, UINT64_MAX }) ? 0 :
		       frames.fdes.count;

	if (count == 1 && are_new && is_luajit_area(&frames, eh_frame)) {
		watch_traces((struct range){ frames.fdes.items->start, frames.fdes.items->end });
		count = 0;
	}
	for (size_t i = 0; i < count;) {
		const struct fde *fdes = frames.fdes.items;
		struct range run = { fdes[i].start, fdes[i].end };
		struct pieces pieces = { .is_told = true };

		for (; i < count && fdes[i].start <= run.end + MOST_PADDING; i++) {
			if (fdes[i].end > run.end)
				run.end = fdes[i].end;
			if (are_new)
				describe_fde(&pieces, &frames, &fdes[i]);
		}
		if (pieces.first || !are_new)
			replace_pieces(run, &pieces);
	}
	free_frames(&frames);
}

static void add_frames(const void *eh_frame)
{
	follow_frames(eh_frame, true);
}

static void remove_frames(const void *eh_frame)
{
	follow_frames(eh_frame, false);
}

extern __attribute__((visibility("default"))) const struct hooks sframe_jit_private_hooks;

const struct hooks sframe_jit_private_hooks = {
	.add_frames = add_frames, .remove_frames = remove_frames,
	.look_at_code = look_at_code, .forget_code = forget_code,
	.add_arena = add_arena, .look_at_arenas = look_at_arenas,
#ifdef HAVE_JDK
	.follow_hotspot = follow_hotspot,
#endif
};
