/* SPDX-License-Identifier: GPL-3.0-or-later */
/* One run's update of the store: what comes before the work on the files, and after it. */
#ifndef STORE_UPDATE_H
#define STORE_UPDATE_H

#include "store/scope.h"
#include "store/sources.h"
#include "util/replace.h"

struct update {
	/* The caller fills in these two, and zeroes the rest. */
	const char *directory;
	struct scope scope;

	struct file_list files;		/* Those to look at. */
	source_list known;		/* From the last run, and unchanged or UNREADABLE. */
	source_list found;		/* By this run. */
	int lock;
	struct replacement spare_room;
	bool is_recorded;
};

/* Lock the store, and find the files.  Free the update whether or not this succeeds. */
bool begin_update(struct update *update, struct problem *problem);

/* These two can be called in several threads.  Each name of FILE gets a copy of SOURCE. */
const struct source *find_known(const struct update *update, const struct file *file);
void add_source(struct update *update, const struct source *source, const struct file *file);

bool finish_update(struct update *update, size_t *nr_pruned, struct problem *problem);
void free_update(struct update *update);

#endif
