/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A recording's stacks by the names of their functions. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "profile/namers.h"
#include "profile/recording.h"

enum frame_kind { FRAME_PROCESS, FRAME_NATIVE, FRAME_INLINED, FRAME_GENERATED, FRAME_KERNEL };

struct frame {
	char *name;		/* Valid UTF-8, without control characters. */
	enum frame_kind kind;
	const struct code_object *object;	/* NULL for a process. */
	u32 number;
};

/* Stacks and their frames, each counted with its amount. */
struct quality {
	u64 total, nr_complete, nr_too_deep;
	u64 nr_frames, nr_named;
	const struct sampled_process *most_cut;
	const struct code_object *most_nameless;	/* NULL if it is interpreted functions that most lack names. */
};

struct profile {
	const struct recording *recording;
	struct tree tree;	/* The value of a node is the number of a frame. */
	VECTOR(struct frame *) frames;
	void *frames_by_name;
	struct quality quality;
};

void make_profile(struct profile *profile, const struct recording *recording, struct namers *namers);
void free_profile(struct profile *profile);

static inline const struct frame *frame_of(const struct profile *profile, u32 node)
{
	return profile->frames.items[profile->tree.nodes.items[node].value];
}

/* What pictures and folded stacks count: samples, or the microseconds of waits. */
static inline u64 amount_in(const struct recording *recording, const struct weight *weight)
{
	return recording->is_of_waits ? weight->nanoseconds / 1000 : weight->samples;
}

static inline u64 amount_of(const struct profile *profile, u32 node)
{
	return amount_in(profile->recording, &profile->tree.weights.items[node]);
}

#endif
