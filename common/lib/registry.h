/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Read /proc/self/sframe, and work out what it ought to say. */
#ifndef REGISTRY_H
#define REGISTRY_H

#include <stdbool.h>
#include <stddef.h>

struct registration {
	unsigned long text_start, text_end, table_start, table_end, bias;
	char state[8];
	char path[512];
};

bool parse_registration(const char *line, struct registration *registration);

/* Read the ranges, which must be fewer than ROOM, and return their number. */
size_t read_registry(struct registration *ranges, size_t room);

/* How many ranges there are whose path contains NAME. */
size_t count_registered(const char *name);

/* FOUND may be NULL. */
bool find_registered(const void *text, struct registration *found);

/* How many of the ranges have a stored table. */
size_t count_stored_tables(void);

/*
 * Is the registry exactly each executable segment of each mapped ELF object
 * that has a table?  Found from /proc/self/maps and the program headers,
 * without asking the loader.  Prints any difference.
 */
bool registry_matches_maps(void);

#endif
