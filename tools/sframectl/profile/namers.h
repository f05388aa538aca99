/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Run a namer for each code object.  Each is a process, since any user can have us read a file by
 * mapping it, and since a fault in one must not cost the recording.
 */
#ifndef PROFILE_NAMERS_H
#define PROFILE_NAMERS_H

#include "naming/sites.h"
#include "profile/objects.h"

struct namer {
	struct code_object *object;
	site_list sites;
	pid_t pid;
	int answers;		/* A memfd. */
};

struct namers {
	VECTOR(struct namer) list;	/* One for each object, in their order. */
	const char *lender_maps;	/* The directory in which the lender has written its perf maps, or NULL. */
	int signals;			/* A signalfd.  Any signal but SIGCHLD ends the work. */

	/* ANSWER lasts until this returns. */
	void (*take_answer)(const struct namer *namer, u32 site, enum answer_kind kind, const char *text, void *context);
	void *context;
};

void run_namers(struct namers *namers);

#endif
