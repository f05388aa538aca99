/* What the program headers of a loaded object say about its SFrame table.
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

#ifndef _DL_SFRAME_OBJECT_H
#define _DL_SFRAME_OBJECT_H

#include <ldsodefs.h>
#include <stdbool.h>

/* A STORED table is not in the process, and has no START or SIZE.  */
struct dl_sframe_table
{
  ElfW(Addr) start;
  size_t size;
  bool stored;
};

/* The part of a table that is the same in every version.  */
struct dl_sframe_preamble
{
  uint16_t magic;
  uint8_t version;
  uint8_t flags;
};

static inline bool
dl_sframe_is_text (const ElfW(Phdr) *ph)
{
  return ph->p_type == PT_LOAD && (ph->p_flags & PF_X) && ph->p_memsz != 0;
}

/* Return L's first executable segment after PH, or its very first if PH
   is NULL.  Return NULL if there is none.  */
static inline const ElfW(Phdr) *
dl_sframe_next_text (const struct link_map *l, const ElfW(Phdr) *ph)
{
  for (ph = ph == NULL ? l->l_phdr : ph + 1; ph < l->l_phdr + l->l_phnum; ++ph)
    if (dl_sframe_is_text (ph))
      return ph;
  return NULL;
}

#define DL_SFRAME_FOR_EACH_TEXT(ph, l) \
  for (const ElfW(Phdr) *ph = NULL; \
       (ph = dl_sframe_next_text (l, ph)) != NULL;)

/* Are the SIZE bytes at ADDRESS in readable memory that comes from L's
   file?  */
static inline bool
dl_sframe_is_loaded (const struct link_map *l, ElfW(Addr) address,
		     size_t size)
{
  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (ph->p_type == PT_LOAD && (ph->p_flags & PF_R) && ph->p_filesz >= size
	&& address - ph->p_vaddr <= ph->p_filesz - size)
      return true;
  return false;
}

/* Set *TABLE to L's own.  If there is nothing to register, return why.  */
static inline const char *
dl_sframe_own_table (const struct link_map *l, struct dl_sframe_table *table)
{
  const ElfW(Phdr) *ph = l->l_phdr;
  while (ph < l->l_phdr + l->l_phnum && ph->p_type != PT_GNU_SFRAME)
    ++ph;

  if (ph == l->l_phdr + l->l_phnum)
    return "no PT_GNU_SFRAME segment";
  if (ph->p_memsz == 0)
    return "the PT_GNU_SFRAME segment is empty";
  if (!dl_sframe_is_loaded (l, ph->p_vaddr,
			    sizeof (struct dl_sframe_preamble)))
    return "the PT_GNU_SFRAME segment is not loaded";
  if (dl_sframe_next_text (l, NULL) == NULL)
    return "no executable segment";

  *table = (struct dl_sframe_table)
    {
      .start = l->l_addr + ph->p_vaddr,
      .size = ph->p_memsz,
    };
  return NULL;
}

#endif /* dl-sframe-object.h */
