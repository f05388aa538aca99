/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The dynamic symbols of an ELF file that a running process has loaded.  They are read from its memory. */
#ifndef RUNTIMES_IMAGE_H
#define RUNTIMES_IMAGE_H

#include "live/snapshot.h"

struct image {
	struct snapshot *memory;
	u64 bias, symbols, strings, hashes;
	u64 frame_index;	/* Its .eh_frame_hdr. */
	u64 tls_size;
};

/* Return false unless there is a file with a GNU hash table at START. */
bool open_image(struct image *image, struct snapshot *memory, u64 start);

/* Where the image has NAME; empty if it does not define that. */
struct stacktrace_range find_symbol(const struct image *image, const char *name);

/* The part of a FUNCTION that the compiler has moved away as cold; or empty. */
struct stacktrace_range find_cold_part(const struct image *image, struct stacktrace_range function);

#endif
