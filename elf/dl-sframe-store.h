/* SFrame tables from the store, for objects that lack a good one.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

#ifndef _DL_SFRAME_STORE_H
#define _DL_SFRAME_STORE_H

#include <ldsodefs.h>
#include <stdbool.h>

/* BIAS is added to the addresses that the table yields where it lies.  */
struct dl_sframe_table
{
  ElfW(Addr) start;
  size_t size;
  ElfW(Addr) bias;
};

static inline bool
dl_sframe_is_text (const ElfW(Phdr) *ph)
{
  return ph->p_type == PT_LOAD && (ph->p_flags & PF_X) && ph->p_memsz != 0;
}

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

/* These can change errno.  After start-up, the caller holds
   dl_load_lock.  */

enum dl_sframe_store_state
{
  dl_sframe_store_unknown,
  dl_sframe_store_absent,
  dl_sframe_store_present
};

/* A process looks for the store once, in _dl_sframe_store_map.  */
extern enum dl_sframe_store_state _dl_sframe_store_state attribute_hidden;

/* What the objects of one load share.  */
struct dl_sframe_visit
{
  int directory;
  ElfW(Addr) last_table;
};

#define DL_SFRAME_VISIT_INITIALIZER { .directory = -1 }

/* Map L's table if the store has one, and return whether it does.  */
bool _dl_sframe_store_map (struct dl_sframe_visit *visit,
			   const struct link_map *l, bool has_own)
  attribute_hidden;

/* End VISIT, which closes its descriptor.  */
void _dl_sframe_store_leave (const struct dl_sframe_visit *visit)
  attribute_hidden;

/* Return the table that is mapped for L, or NULL.  */
const struct dl_sframe_table *_dl_sframe_store_find (const struct link_map *l)
  attribute_hidden;

/* Unmap it, if there is one.  */
void _dl_sframe_store_release (const struct link_map *l) attribute_hidden;

/* Continue a line of LD_DEBUG with the name of its file.  */
void _dl_sframe_store_print_path (const struct link_map *l) attribute_hidden;

#endif /* dl-sframe-store.h */
