/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Run a namer for each code object.  Each is a process, since any user can have us read a file by
 * mapping it, and since a fault in one must not cost the recording.
 */
#ifndef PROFILE_NAMERS_H
#define PROFILE_NAMERS_H

#include "naming/sites.h"
#include "profile/objects.h"
#include "profile/signals.h"

struct namer {
	struct code_object *object;
	site_list sites;

	pid_t pid;		/* 0 until it is started, and -1 if it cannot be or has ended. */
	int question, answers;	/* Two memfds.  The first gets the sites. */
	int hold;		/* It waits for them until this is closed. */
};

struct namers {
	VECTOR(struct namer) list;	/* One for each object, in their order. */
	size_t nr_early;
	const char *lender_maps;	/* The directory in which the lender writes its perf maps, or NULL. */
	struct signals *signals;
};

/* TEXT lasts until this returns. */
typedef void answer_taker(const struct namer *namer, u32 site, enum answer_kind kind, const char *text, void *context);

/* Give the list an item for each object. */
void list_namers(struct namers *namers, const struct code_objects *objects);

/* While the recording goes on, let some fetch and unpack their debug files, which takes most of their time. */
void start_early_namers(struct namers *namers, const struct code_objects *objects, bool has_kernel);

/* Once the list has the sites. */
void run_namers(struct namers *namers, answer_taker *take, void *context);

void end_namers(struct namers *namers);

#endif
