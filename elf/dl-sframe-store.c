/* SFrame tables from the store, for objects that lack a good one.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

/* Like ld.so.cache, the store is at a fixed path that only root can
   write to.  Even so, nothing here reads a mapping of it, or waits for
   anything but a regular file: the kernel alone reads the tables, and
   treats them as hostile.  Only system calls are used that loading an
   object takes anyway.  */

#include <dl-sframe.h>

#if DL_SFRAME_REGISTRATION

#include <array_length.h>
#include <fcntl.h>
#include <libc-pointer-arith.h>
#include <not-cancel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dl-sframe-format.h"
#include "dl-sframe-store.h"

enum
{
  /* No table has more bytes for each byte of code.  */
  greatest_ratio = 32,

  records_at_first = 16
};

/* struct link_map has no room for this.  */
struct mapped
{
  const struct link_map *owner;
  struct dl_sframe_table table;
  struct mapped *next;
};

enum dl_sframe_store_state _dl_sframe_store_state;

/* Made only if there is a store, so that no other process pays for it.  */
static struct
{
  struct sframe_store_index index;
  struct mapped *buckets[61];
  struct mapped *released;
  struct mapped *fresh;
  size_t nfresh;
  struct mapped first[records_at_first];
} *store;

/* Return zeroed memory for good, or NULL.  Never from the program's
   malloc, which it can observe.  */
static void *
allocate (size_t size)
{
#if IS_IN (rtld)
  if (!__rtld_malloc_is_complete ())
    return calloc (1, size);
#endif
  void *start = __mmap (NULL, size, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start != MAP_FAILED ? start : NULL;
}

/* Looking up the directory only once halves the cost of each open.  */
static int
open_file (struct dl_sframe_visit *visit, const char *name)
{
  if (visit->directory < 0)
    visit->directory = __open64_nocancel (SFRAME_STORE_DIRECTORY,
					  O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (visit->directory < 0)
    return -1;
  return __openat64_nocancel (visit->directory, name,
			      (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY
			       | O_NOFOLLOW));
}

void
_dl_sframe_store_leave (const struct dl_sframe_visit *visit)
{
  if (visit->directory >= 0)
    __close_nocancel (visit->directory);
}

static bool
read_index (struct dl_sframe_visit *visit)
{
  int fd = open_file (visit, SFRAME_STORE_INDEX);
  if (fd < 0)
    return false;

  store = allocate (sizeof (*store));
  bool valid = (store != NULL
		&& (__read_nocancel (fd, &store->index, sizeof (store->index))
		    == sizeof (store->index))
		&& memcmp (store->index.magic, SFRAME_STORE_MAGIC,
			   sizeof (store->index.magic)) == 0);
  __close_nocancel (fd);

  if (valid)
    {
      store->fresh = store->first;
      store->nfresh = array_length (store->first);
    }
  return valid;
}

/* Return a record that is not in use, without taking it, or NULL.  */
static struct mapped *
spare_record (void)
{
  if (store->released != NULL)
    return store->released;

  if (store->nfresh == 0)
    {
      store->fresh = allocate (GLRO(dl_pagesize));
      if (store->fresh == NULL)
	return NULL;
      store->nfresh = GLRO(dl_pagesize) / sizeof (struct mapped);
    }
  --store->nfresh;
  return store->released = store->fresh++;
}

/* Return the link that leads to L's record, or else the NULL at the end
   of its bucket.  */
static struct mapped **
find_record (const struct link_map *l)
{
  struct mapped **link
    = &store->buckets[(uintptr_t) l % array_length (store->buckets)];
  while (*link != NULL && (*link)->owner != l)
    link = &(*link)->next;
  return link;
}

static bool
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

static bool
find_key (const struct link_map *l, struct sframe_key *key)
{
  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (ph->p_type == PT_NOTE && find_id_in (l, ph, key))
      {
	key->layout = sframe_layout (l->l_phdr, l->l_phnum);
	return (key->id_size >= sframe_shortest_id
		&& key->id_size <= sframe_longest_id);
      }
  return false;
}

static bool
filter_has (uint64_t address, bool second)
{
  unsigned int bit = sframe_filter_bit (address, second);
  return store->index.filter[bit / 8] & 1 << bit % 8;
}

/* A huge file could use up the address space, or be locked in memory.  */
static bool
is_plausible (const struct link_map *l, const struct __stat64_t64 *status)
{
  return (S_ISREG (status->st_mode) && status->st_size > 0
	  && (uint64_t) status->st_size / greatest_ratio
	      <= l->l_map_end - l->l_map_start);
}

/* The room below the last table is nearly always free, and naming it
   spares the kernel a search.  */
static void *
likely_address (const struct dl_sframe_visit *visit, size_t size)
{
  size = ALIGN_UP (size, GLRO(dl_pagesize));
  return visit->last_table > size ? (void *) (visit->last_table - size) : NULL;
}

static bool
map_table (struct dl_sframe_visit *visit, const struct link_map *l,
	   const char *name, struct dl_sframe_table *table)
{
  int fd = open_file (visit, name);
  if (fd < 0)
    return false;

  struct __stat64_t64 status;
  void *start = MAP_FAILED;
  if (__fstat64_time64 (fd, &status) == 0 && is_plausible (l, &status))
    {
      table->size = status.st_size;
      start = __mmap (likely_address (visit, table->size), table->size,
		      PROT_READ, MAP_PRIVATE, fd, 0);
    }
  __close_nocancel (fd);
  if (start == MAP_FAILED)
    return false;
  visit->last_table = table->start = (ElfW(Addr)) start;
  return true;
}

bool
_dl_sframe_store_map (struct dl_sframe_visit *visit, const struct link_map *l,
		      bool has_own)
{
  if (_dl_sframe_store_state == dl_sframe_store_unknown)
    _dl_sframe_store_state = (read_index (visit) ? dl_sframe_store_present
			      : dl_sframe_store_absent);

  struct sframe_key key;
  if (_dl_sframe_store_state != dl_sframe_store_present || !find_key (l, &key))
    return false;

  /* A nested dlopen can meet an object that is not yet relocated.  */
  if (*find_record (l) != NULL)
    return false;

  uint64_t address = sframe_key_address (&key);
  if (has_own && !(filter_has (address, false) && filter_has (address, true)))
    return false;

  char name[sframe_name_size];
  sframe_key_name (&key, name);
  struct mapped *record = spare_record ();
  if (record == NULL || !map_table (visit, l, name, &record->table))
    return false;

  store->released = record->next;
  record->owner = l;
  record->table.bias = l->l_addr + address - record->table.start;
  record->next = NULL;
  *find_record (l) = record;
  return true;
}

const struct dl_sframe_table *
_dl_sframe_store_find (const struct link_map *l)
{
  if (_dl_sframe_store_state != dl_sframe_store_present)
    return NULL;
  struct mapped *record = *find_record (l);
  return record != NULL ? &record->table : NULL;
}

void
_dl_sframe_store_release (const struct link_map *l)
{
  if (_dl_sframe_store_find (l) == NULL)
    return;

  struct mapped **link = find_record (l);
  struct mapped *record = *link;
  __munmap ((void *) record->table.start, record->table.size);
  *link = record->next;
  record->next = store->released;
  store->released = record;
}

void
_dl_sframe_store_print_path (const struct link_map *l)
{
  struct sframe_key key;
  char name[sframe_name_size];

  if (find_key (l, &key))
    {
      sframe_key_name (&key, name);
      _dl_debug_printf_c (SFRAME_STORE_DIRECTORY "/%s", name);
    }
}

#endif /* DL_SFRAME_REGISTRATION */
