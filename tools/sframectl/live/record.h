/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Put what has been found for a page into the form that the kernel takes. */
#ifndef LIVE_RECORD_H
#define LIVE_RECORD_H

#include "live/answer.h"
#include "live/solve.h"

/* CONCLUSIONS has one for each address that walks are not to ask for again, and NULL for the others. */
struct page_record *make_page_record(const struct object *object, const struct graph *graph, const struct page_guide *guide,
				     const struct conclusion *const conclusions[CODE_PAGE], size_t *size);

#endif
