/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Hand the kernel a copy of generated code's table, as ld.so does with one from the store. */
#ifndef HANDOVER_H
#define HANDOVER_H

#include <sys/stacktrace.h>

#include "generated.h"

/* Map SIZE bytes of a new file that begins with CODE's table.  *FILE gets its descriptor. */
void *map_stored_table(const struct generated *code, size_t size, int *file);

/* These return 0 or a negative errno.  OFFSET and TEXT_SIZE say which part of CODE's text. */
long submit_one(int op, struct stacktrace_sframe *entry);
long register_stored(const struct generated *code, const void *table, size_t size, size_t offset,
		     size_t text_size);

/* Write CODE's table to a new file NAME in DIRECTORY, for the kernel to hold. */
void write_held_table(const struct generated *code, int directory, const char *name);
long register_held(const struct generated *code, int directory, const char *name, size_t offset, size_t text_size);

#endif
