/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Work on many files in parallel, and report on them in order. */
#ifndef COMMANDS_BATCH_H
#define COMMANDS_BATCH_H

#include <stdio.h>

#include "commands/json.h"
#include "table/table.h"
#include "util/files.h"

/* What a command has to say about one file.  It fills in both TEXT and JSON. */
struct report {
	const char *name;	/* Printable. */
	FILE *text;
	json_object *json;
	bool flagged;		/* Counts towards batch.nr_flagged. */
	bool passed_over;	/* There is nothing to say after all. */
};

struct batch {
	/* Runs in several threads.  On failure, it sets the object's problem. */
	bool (*work)(const struct file *file, const struct unwind_info *info, struct report *report);

	/* Optional.  The first can spare a file the work, and the last runs after them all. */
	bool (*is_done)(const struct file *file, struct report *report);
	void (*not_read)(const struct file *file, const struct object *object, bool is_open,
			 struct report *report);
	bool (*finish)(struct batch *batch, json_object *document);

	bool needs_no_argument;
	bool table_is_enough;		/* Also work on files with a table and nothing to derive one from. */
	bool total_has_errors;		/* The total in the summary includes the files that failed. */
	bool json;
	unsigned int nr_threads;	/* 0 for one for each processor. */

	size_t nr_done, nr_flagged, nr_failed, nr_passed_over;
};

/* Those that we may run on. */
/* FLAGGED says what the flagged files are, for the totals. */
void run_batch(struct batch *batch, const struct file_list *list, const char *flagged);

#endif
