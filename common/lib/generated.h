/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Code generated at run time, without frame pointers, and a table for it. */
#ifndef GENERATED_H
#define GENERATED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch.h"
#include "walks.h"

#define TEXT_SIZE (4 * PAGE)

/* Where the one function lies in the text. */
#define FUNCTION_OFFSET PAGE

/* An unmapped page follows each of the two mappings. */
struct generated {
	uint8_t *text;
	uint8_t *table;		/* A writable page. */
	size_t table_size;
};

struct generated generate(void);

/* Write the function at ENTRY instead, which must be writable, with a table in a new page. */
struct generated generate_at(uint8_t *entry);

/* Call the function, which calls CALLBACK. */
#define call_generated(code, callback) \
	((void (*)(void (*)(void)))((code)->text + FUNCTION_OFFSET))(callback)

/* Anonymous private memory: at ADDR, or anywhere if that is NULL. */
void *map(void *addr, size_t size, int protection);

/* Is the page at ADDR in this process's page tables? */
bool is_present(const void *addr);

/* Walk from a callback of the function. */
const struct walk *walk_from(const struct generated *code);

/* Does a walk from a callback of the function get through it, to the very end? */
bool walks_through(const struct generated *code);

/* The system call.  These return 0 or a negative errno. */
long setup(int op, const void *table, size_t table_size, const void *text, size_t text_size);
long register_text(const struct generated *code, size_t offset, size_t size);
long unregister(const void *table);

/* One descriptor through the batch op, which does not read the table. */
long register_unread(const void *table, size_t table_size, const void *text, size_t text_size);

void write_number(const char *path, int value);
#define set_sysctl(value) write_number("/proc/sys/kernel/stacktrace_setup", value)

#endif
