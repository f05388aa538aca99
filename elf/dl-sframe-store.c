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

/* Like ld.so.cache, the store is at a fixed path that only root can
   write to.  A tunable can name a second.  Nothing here opens a table, or
   waits for anything but a regular file: the kernel alone reads the
   tables, and treats them as hostile.  Only system calls are used that
   loading an object takes anyway, and no memory but the stack.  */

#include <dl-sframe.h>

#if DL_SFRAME_REGISTRATION

#include <dl-tunables.h>
#include <errno.h>
#include <fcntl.h>
#include <not-cancel.h>
#include <string.h>
#include <unistd.h>

#include "dl-sframe-store.h"

enum dl_sframe_store_state _dl_sframe_store_state;
char _dl_sframe_user_store[SFRAME_USER_STORE_SIZE] attribute_relro;

void
_dl_sframe_store_init (void)
{
  const struct tunable_str_t *path
    = TUNABLE_GET (glibc, rtld, sframe_store, struct tunable_str_t *, NULL);
  if (path->len == 0
      || path->len + sizeof (SFRAME_STORE_VERSION) > SFRAME_USER_STORE_SIZE)
    return;

  memcpy (__mempcpy (_dl_sframe_user_store, path->str, path->len),
	  SFRAME_STORE_VERSION, sizeof (SFRAME_STORE_VERSION));
  _dl_sframe_store_state = dl_sframe_store_present;
}

int
_dl_sframe_store_open_users (void)
{
  return __open64_nocancel (_dl_sframe_user_store,
			    O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Looking up the directory only once halves the cost of each open.  */
static bool
open_directory (struct dl_sframe_visit *visit)
{
  if (visit->directory < 0)
    visit->directory = __open64_nocancel (SFRAME_STORE_DIRECTORY,
					  O_PATH | O_DIRECTORY | O_CLOEXEC);
  return visit->directory >= 0;
}

static int
open_index (struct dl_sframe_visit *visit)
{
  if (!open_directory (visit))
    return -1;
  return __openat64_nocancel (visit->directory, SFRAME_STORE_INDEX,
			      (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY
			       | O_NOFOLLOW));
}

void
_dl_sframe_store_leave (const struct dl_sframe_visit *visit)
{
  if (visit->directory >= 0)
    __close_nocancel (visit->directory);
}

/* Does ERROR speak of the store, and not of this process at this moment?  */
static bool
is_definite (int error)
{
  return (error == ENOENT || error == ENOTDIR || error == EISDIR
	  || error == ELOOP);
}

static enum dl_sframe_store_state
read_index (struct dl_sframe_visit *visit)
{
  struct sframe_store_index *index = &visit->index;
  int fd = open_index (visit);
  ssize_t size = fd < 0 ? -1 : __read_nocancel (fd, index, sizeof (*index));
  if (fd >= 0)
    __close_nocancel_nostatus (fd);

  if (size < 0 && !is_definite (errno))
    return dl_sframe_store_unknown;
  if (size != sizeof (*index)
      || memcmp (index->magic, SFRAME_STORE_MAGIC, sizeof (index->magic)) != 0)
    return dl_sframe_store_absent;
  return dl_sframe_store_present;
}

/* Try to read the index, once in a visit, and return whether it is there.  */
static bool
get_index (struct dl_sframe_visit *visit)
{
  if (!visit->has_index && !visit->has_failed)
    {
      enum dl_sframe_store_state state = read_index (visit);
      if (_dl_sframe_store_state == dl_sframe_store_unknown)
	_dl_sframe_store_state = state;
      visit->has_index = state == dl_sframe_store_present;
      visit->has_failed = !visit->has_index;
    }
  return visit->has_index;
}

static __always_inline bool
find_id_in (const struct link_map *l, const ElfW(Phdr) *ph,
	    struct sframe_key *key)
{
  size_t align = ph->p_align == 8 ? 8 : 4;
  if (ph->p_vaddr % 4 != 0
      || !dl_sframe_is_loaded (l, ph->p_vaddr, ph->p_filesz))
    return false;

  for (size_t at = 0; at + sizeof (ElfW(Nhdr)) <= ph->p_filesz;)
    {
      const ElfW(Nhdr) *note = (const void *) (l->l_addr + ph->p_vaddr + at);
      size_t id = ELF_NOTE_DESC_OFFSET (note->n_namesz, align);
      if (at + id + note->n_descsz > ph->p_filesz)
	return false;

      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ("GNU")
	  && memcmp (note + 1, "GNU", sizeof ("GNU")) == 0)
	{
	  key->id = (const unsigned char *) note + id;
	  key->id_size = note->n_descsz;
	  return true;
	}
      at += ELF_NOTE_NEXT_OFFSET (note->n_namesz, note->n_descsz, align);
    }
  return false;
}

/* What the store needs of an object's program headers.  */
struct headers
{
  struct sframe_key key;
  const ElfW(Phdr) *first_text;
  const ElfW(Phdr) *last_text;
  bool has_table_segment;
};

/* Fill in *HEADERS, and return whether L could have a stored table.  Every
   load pays for this, so it is a single pass.  */
static __always_inline bool
read_headers (const struct link_map *l, struct headers *headers)
{
  uint64_t layout = SFRAME_HASH_START;
  bool has_id = false;

  *headers = (struct headers) { 0 };
  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    {
      layout = sframe_layout_add (layout, ph);
      if (dl_sframe_is_text (ph))
	{
	  if (headers->first_text == NULL)
	    headers->first_text = ph;
	  headers->last_text = ph;
	}
      else if (ph->p_type == PT_NOTE && !has_id)
	has_id = find_id_in (l, ph, &headers->key);
      else if (ph->p_type == PT_GNU_SFRAME)
	headers->has_table_segment = true;
    }
  headers->key.layout = sframe_layout_fold (layout);
  return (headers->first_text != NULL
	  && headers->key.id_size >= sframe_shortest_id
	  && headers->key.id_size <= sframe_longest_id);
}

static bool
filter_has (const struct dl_sframe_visit *visit, uint64_t address, bool second)
{
  unsigned int bit = sframe_filter_bit (address, second);
  return visit->index.filter[bit / 8] & 1 << bit % 8;
}

size_t
_dl_sframe_store_name (struct dl_sframe_visit *visit, const struct link_map *l,
		       char *name, struct dl_sframe_stored *stored)
{
  if (_dl_sframe_store_state == dl_sframe_store_unknown)
    get_index (visit);

  struct headers headers;
  if (_dl_sframe_store_state != dl_sframe_store_present
      || !read_headers (l, &headers))
    return 0;

  /* The user's index is not read, so any object may have a better table
     there.  */
  bool has_user_store = _dl_sframe_user_store[0] != '\0';
  struct dl_sframe_table own;
  uint64_t address = sframe_key_address (&headers.key);
  if (headers.has_table_segment && !has_user_store
      && dl_sframe_own_table (l, &own) == NULL
      && !(get_index (visit) && filter_has (visit, address, false)
	   && filter_has (visit, address, true)))
    return 0;

  stored->place = l->l_addr + address;
  stored->first_text = headers.first_text;
  stored->last_text = headers.last_text;
  if (!open_directory (visit) && !has_user_store)
    return 0;
  return sframe_key_name (&headers.key, name);
}

void
_dl_sframe_store_print_path (const struct link_map *l)
{
  struct headers headers;
  char path[sizeof (SFRAME_STORE_DIRECTORY) + sframe_name_size]
    = SFRAME_STORE_DIRECTORY "/";
  char *name = path + sizeof (SFRAME_STORE_DIRECTORY);

  if (!read_headers (l, &headers))
    return;
  sframe_key_name (&headers.key, name);
  if (_dl_sframe_user_store[0] != '\0' && __access (path, R_OK) != 0)
    _dl_debug_printf_c ("%s/%s", _dl_sframe_user_store, name);
  else
    _dl_debug_printf_c ("%s", path);
}

#endif /* DL_SFRAME_REGISTRATION */
