/* LD_DEBUG=sframe.
   Copyright The GNU Toolchain Authors.
   This file is part of the GNU C Library.

   The GNU C Library is free software; you can redistribute it and/or
   modify it under the terms of the GNU Lesser General Public
   License as published by the Free Software Foundation; either
   version 2.1 of the License, or (at your option) any later version.

   The GNU C Library is distributed in the hope that it will be useful,
   but WITHOUT ANY WARRANTY; without even the implied warranty of
   MERCHANTABILITY or FITNESS FOR A PARTICULAR PURPOSE.  See the GNU
   Lesser General Public License for more details.

   You should have received a copy of the GNU Lesser General Public
   License along with the GNU C Library; if not, see
   <https://www.gnu.org/licenses/>.  */

#ifndef _DL_SFRAME_DEBUG_H
#define _DL_SFRAME_DEBUG_H

#include <dl-sframe.h>

static inline bool
dl_sframe_debugging (void)
{
  return __glibc_unlikely (GLRO(dl_debug_mask) & DL_DEBUG_SFRAME);
}

/* Requests that have been submitted, and not yet explained.  */
struct dl_sframe_answers
{
  const dl_sframe_request_t *next;
  const dl_sframe_request_t *end;
};

/* These print L's line.  They take L's requests, if it has any, from the
   front of each list.  OWN is NULL for an object that exec has loaded.  */
void _dl_sframe_explain_load (const struct link_map *l,
			      struct dl_sframe_answers *own,
			      struct dl_sframe_answers *stored)
  attribute_hidden;
void _dl_sframe_explain_unload (const struct link_map *l,
				struct dl_sframe_answers *answers)
  attribute_hidden;

/* The same where nothing is submitted, for the reason WHY.  */
void _dl_sframe_explain_inaction (const struct link_map *l, bool unloading,
				  const char *why) attribute_hidden;

#endif /* dl-sframe-debug.h */
