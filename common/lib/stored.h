/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Name a file with generated code's table to the kernel, as ld.so does with one from the store. */
#ifndef STORED_H
#define STORED_H

#include <sys/stacktrace.h>

#include "generated.h"

/* Write CODE's table to a new file NAME in DIRECTORY. */
void write_stored_table(const struct generated *code, int directory, const char *name);

/* These return 0 or a negative errno.  OFFSET and TEXT_SIZE say which part of CODE's text. */
long register_stored(const struct generated *code, int directory, const char *name, size_t offset, size_t text_size);
long unregister_stored(const void *text);
long submit_one(int op, struct stacktrace_sframe *entry);

#endif
