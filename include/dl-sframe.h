/* Tell the kernel where the SFrame tables of loaded objects are.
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

#ifndef _DL_SFRAME_H
#define _DL_SFRAME_H

#include <dl-sframe-kernel.h>
#include <ldsodefs.h>
#include <stdbool.h>

/* None of these functions can fail, and none changes errno.  After
   start-up, the caller holds dl_load_lock.  */

#if DL_SFRAME_REGISTRATION

/* Find out whether tables are to be registered.  Must run before RELRO
   is protected.  Until it has run, nothing is registered.  */
void _dl_sframe_init (void) attribute_hidden;

/* Register MAIN_MAP's dependencies, before any is relocated.  If
   RTLD_IS_MAIN, the kernel did not load MAIN_MAP, so register it too.  */
void _dl_sframe_startup (struct link_map *main_map, bool rtld_is_main)
  attribute_hidden;

/* Register the objects that opening NEW has loaded, before any is
   relocated.  */
void _dl_sframe_open (struct link_map *new) attribute_hidden;

/* Unregister those of the COUNT objects in MAPS that are marked
   l_removed, after their destructors and before they are unmapped.  */
void _dl_sframe_close (struct link_map **maps, unsigned int count)
  attribute_hidden;

#else /* !DL_SFRAME_REGISTRATION */

static inline void
_dl_sframe_init (void)
{
}

static inline void
_dl_sframe_startup (struct link_map *main_map, bool rtld_is_main)
{
  if (__glibc_unlikely (GLRO(dl_debug_mask) & DL_DEBUG_SFRAME))
    _dl_debug_printf ("sframe: this loader was built without registration\n");
}

static inline void
_dl_sframe_open (struct link_map *new)
{
}

static inline void
_dl_sframe_close (struct link_map **maps, unsigned int count)
{
}

#endif /* !DL_SFRAME_REGISTRATION */

#endif /* dl-sframe.h */
