/* SFrame tables from the store, for objects that lack a good one.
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

#ifndef _DL_SFRAME_STORE_H
#define _DL_SFRAME_STORE_H

#include "dl-sframe-format.h"
#include "dl-sframe-object.h"

/* These can change errno.  After start-up, the caller holds
   dl_load_lock.  */

enum dl_sframe_store_state
{
  dl_sframe_store_unknown,
  dl_sframe_store_absent,
  dl_sframe_store_present
};

/* A process looks for the store, in _dl_sframe_store_name, until it has a
   definite answer.  It remembers nothing else about it.  */
extern enum dl_sframe_store_state _dl_sframe_store_state attribute_hidden;

/* The directory of a second store, for the objects that have no table in
   the first; or empty.  */
extern char _dl_sframe_user_store[SFRAME_USER_STORE_SIZE] attribute_hidden;

/* Take that from the tunable, which a program can overwrite later.  */
void _dl_sframe_store_init (void) attribute_hidden;

/* Return a descriptor for it, or -1.  */
int _dl_sframe_store_open_users (void) attribute_hidden;

/* What the objects of one load share.  */
struct dl_sframe_visit
{
  int directory;
  bool has_index;
  bool has_failed;
  struct sframe_store_index index;
};

static inline void
dl_sframe_store_enter (struct dl_sframe_visit *visit)
{
  visit->directory = -1;
  visit->has_index = false;
  visit->has_failed = false;
}

/* Where an object's stored table would apply.  */
struct dl_sframe_stored
{
  /* The address that the table was written for.  */
  ElfW(Addr) place;

  /* The first and the last executable segment.  */
  const ElfW(Phdr) *first_text;
  const ElfW(Phdr) *last_text;
};

/* If the store may have a table for L, write its NAME in VISIT's directory,
   fill in *STORED, and return the size of the name.  That is at most
   sframe_name_size.  Otherwise return 0.  */
size_t _dl_sframe_store_name (struct dl_sframe_visit *visit,
			      const struct link_map *l, char *name,
			      struct dl_sframe_stored *stored)
  attribute_hidden;

/* End VISIT, which closes its descriptor.  */
void _dl_sframe_store_leave (const struct dl_sframe_visit *visit)
  attribute_hidden;

/* Continue a line of LD_DEBUG with the name of L's file in the store.  */
void _dl_sframe_store_print_path (const struct link_map *l) attribute_hidden;

#endif /* dl-sframe-store.h */
