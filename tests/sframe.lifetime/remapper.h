/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Replace text with a copy of itself.  This is a library, so that the program's can be replaced too. */
#ifndef REMAPPER_H
#define REMAPPER_H

#include <stdbool.h>
#include <stddef.h>

enum placement { BY_MAP_FIXED, BY_NOREPLACE, BY_HINT, BY_MREMAP, BY_MEMFD, BY_PAGES };

bool remap_text(char *text, size_t size, bool unmap_first, enum placement placement);

#endif
