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

/* Nothing is remembered about an object: struct link_map cannot grow,
   because static dlopen depends on its layout.  Its own table is in its
   program headers.  For a table from the store the kernel is only given a
   name, and is later told the code that it was for.  No page of a table is
   touched, except to explain it under LD_DEBUG=sframe.  */

#include <dl-sframe.h>

#if DL_SFRAME_REGISTRATION

#include <array_length.h>
#include <dl-tunables.h>
#include <errno.h>
#include <not-cancel.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "dl-sframe-debug.h"
#include "dl-sframe-store.h"

enum
{
  /* Enough for most programs, and little enough for a small thread.  */
  requests_on_stack = 64,

  /* Stored tables are registered in chunks of this many requests, so that
     they need no memory but the stack.  */
  requests_in_chunk = 16,

  /* Room for the names of a chunk, if build IDs are as long as usual.  */
  names_in_chunk = 15 * 50 + sframe_name_size
};

static enum
{
  not_running,			/* As under ldd.  */
  tunable_off,
  kernel_lacks_call,
  registering
} mode attribute_relro;

static long int kernel_call attribute_relro;

/* The objects that one start-up, dlopen or dlclose affects.  */
struct batch
{
  /* A superset of them; see is_affected.  */
  struct link_map **maps;
  unsigned int nmaps;
  bool unloading;
  bool at_startup;
  const struct link_map *program_from_kernel;
};

/* The requests for one system call, in the order of the objects.  COUNT
   includes those that exceed CAPACITY, which are left out.  */
struct requests
{
  dl_sframe_request_t *array;
  size_t capacity;
  size_t count;
  bool is_mapped;
};

static bool
is_from_kernel (const struct batch *batch, const struct link_map *l)
{
  return (l == batch->program_from_kernel
	  || (batch->at_startup && is_rtld_link_map (l)));
}

static bool
is_affected (const struct batch *batch, const struct link_map *l)
{
  /* In another namespace, ld.so is only a proxy.  */
  if (l != l->l_real)
    return false;
  if (batch->unloading)
    return l->l_removed;
  return !l->l_relocated || is_from_kernel (batch, l);
}

/* Registering L's TABLE takes a request for each executable segment, and
   UNLOADING it just one.  */
static void
add_requests (struct requests *requests, const struct link_map *l,
	      const struct dl_sframe_table *table, bool unloading)
{
  DL_SFRAME_FOR_EACH_TEXT (ph, l)
    {
      if (requests->count < requests->capacity)
	requests->array[requests->count]
	  = dl_sframe_request (table, l->l_addr + ph->p_vaddr, ph->p_memsz);
      ++requests->count;
      if (unloading)
	break;
    }
}

/* Fill in REQUESTS for the objects' own tables, and when unloading for
   whatever stored tables the kernel may have.  */
static void
collect_requests (const struct batch *batch, struct requests *requests)
{
  requests->count = 0;
  for (unsigned int i = 0; i < batch->nmaps; ++i)
    {
      const struct link_map *l = batch->maps[i];
      if (!is_affected (batch, l) || is_from_kernel (batch, l))
	continue;

      struct dl_sframe_table table = { .stored = true };
      if (batch->unloading
	  && _dl_sframe_store_state == dl_sframe_store_present)
	add_requests (requests, l, &table, true);
      if (dl_sframe_own_table (l, &table) == NULL)
	add_requests (requests, l, &table, batch->unloading);
    }
}

/* Make room for all of REQUESTS, if possible, and return whether it is.
   Not from malloc, which the program can observe, and which sets an errno
   that ld.so cannot restore.  */
static bool
grow_requests (struct requests *requests)
{
  void *room = __mmap (NULL, requests->count * sizeof (*requests->array),
		       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
  if (room == MAP_FAILED)
    return false;
  requests->array = room;
  requests->capacity = requests->count;
  requests->is_mapped = true;
  return true;
}

/* Return whether the kernel has looked at REQUESTS.  */
static bool
submit (struct requests *requests, bool unloading)
{
  if (requests->count > requests->capacity)
    requests->count = requests->capacity;
  return (requests->count > 0
	  && dl_sframe_submit (kernel_call, unloading, requests->array,
			       requests->count));
}

static struct dl_sframe_answers
answers_to (const struct requests *requests)
{
  return (struct dl_sframe_answers)
    { requests->array, requests->array + requests->count };
}

/* A sandbox that denies the call might not survive a look at the store.
   If the kernel has not been asked for OWN tables, ask it for nothing.  */
static bool
may_use_store (const struct requests *own, bool answered)
{
  if (_dl_sframe_store_state == dl_sframe_store_absent)
    return false;
  if (own->count > 0)
    return answered;

  const struct dl_sframe_table no_table = { 0 };
  dl_sframe_request_t request = dl_sframe_request (&no_table, 0, 0);
  return dl_sframe_submit (kernel_call, true, &request, 1);
}

/* The requests for the stored tables of some consecutive objects.  */
struct chunk
{
  size_t count;
  dl_sframe_held_t held[requests_in_chunk];
  char names[names_in_chunk];
};

/* Fill the empty CHUNK for BATCH's objects from NEXT on, and return the
   index of the first that is left.  */
static unsigned int
fill_chunk (const struct batch *batch, unsigned int next,
	    struct dl_sframe_visit *visit, struct chunk *chunk)
{
  char *name = chunk->names;
  size_t count = 0;

  for (; (next < batch->nmaps && count < requests_in_chunk
	  && name + sframe_name_size <= array_end (chunk->names)); ++next)
    {
      const struct link_map *l = batch->maps[next];
      if (!is_affected (batch, l))
	continue;

      struct dl_sframe_stored stored;
      size_t name_size = _dl_sframe_store_name (visit, l, name, &stored);
      if (name_size == 0 && _dl_sframe_store_state == dl_sframe_store_absent)
	return batch->nmaps;
      if (name_size == 0)
	continue;

      /* An object is not split between two chunks.  */
      const ElfW(Phdr) *ph = stored.first_text;
      if (count > 0 && stored.last_text - ph >= requests_in_chunk - count)
	break;
      for (; ph <= stored.last_text && count < requests_in_chunk; ++ph)
	if (dl_sframe_is_text (ph))
	  chunk->held[count++]
	    = dl_sframe_held (name, stored.place, l->l_addr + ph->p_vaddr,
			      ph->p_memsz);
      name += name_size;
    }
  chunk->count = count;
  return next;
}

/* Ask the user's store for each table of CHUNK that the system's has not
   given.  */
static void
try_user_store (struct chunk *chunk)
{
  int directory = _dl_sframe_store_open_users ();
  for (size_t i = 0; i < chunk->count; ++i)
    {
      dl_sframe_request_t request = dl_sframe_held_request (&chunk->held[i]);
      if (dl_sframe_request_error (&request) != 0)
	dl_sframe_submit_held (kernel_call, directory, &chunk->held[i], 1);
    }
  if (directory >= 0)
    __close_nocancel (directory);
}

/* Explain BATCH's objects from FIRST up to END, which CHUNK was for.  Not
   inlined, so that other loads do without its stack.  */
static void __attribute_noinline__
explain_load (const struct batch *batch, unsigned int first, unsigned int end,
	      struct dl_sframe_answers *own, const struct chunk *chunk)
{
  dl_sframe_request_t array[requests_in_chunk], *found = array;
  for (size_t i = 0; i < chunk->count; ++i)
    {
      *found = dl_sframe_held_request (&chunk->held[i]);
      if (dl_sframe_request_error (found) != ENOENT)
	++found;
    }

  struct dl_sframe_answers stored = { array, found };
  for (unsigned int i = first; i < end; ++i)
    if (is_affected (batch, batch->maps[i]))
      _dl_sframe_explain_load (batch->maps[i],
			       (is_from_kernel (batch, batch->maps[i])
				? NULL : own), &stored);
}

/* Go on to the store, if USE_STORE, after the requests for OWN tables.  */
static void
finish_load (const struct batch *batch, const struct requests *own,
	     bool use_store)
{
  struct dl_sframe_answers own_answers = answers_to (own);
  struct dl_sframe_visit visit;
  dl_sframe_store_enter (&visit);

  for (unsigned int first = 0, end; first < batch->nmaps; first = end)
    {
      struct chunk chunk;
      chunk.count = 0;
      end = (use_store ? fill_chunk (batch, first, &visit, &chunk)
	     : batch->nmaps);
      if (chunk.count > 0)
	dl_sframe_submit_held (kernel_call, visit.directory, chunk.held,
			       chunk.count);
      if (chunk.count > 0 && _dl_sframe_user_store[0] != '\0')
	try_user_store (&chunk);
      if (dl_sframe_debugging ())
	explain_load (batch, first, end, &own_answers, &chunk);
    }
  _dl_sframe_store_leave (&visit);
}

static void
explain_unload (const struct batch *batch, const struct requests *requests)
{
  struct dl_sframe_answers answers = answers_to (requests);
  for (unsigned int i = 0; i < batch->nmaps; ++i)
    if (is_affected (batch, batch->maps[i]))
      _dl_sframe_explain_unload (batch->maps[i], &answers);
}

/* Explain L, for which the loader asks nothing.  The tunable has no say in
   what comes FROM_KERNEL.  */
static void
explain_unasked (const struct link_map *l, bool unloading, bool from_kernel)
{
  if (mode == kernel_lacks_call)
    _dl_sframe_explain_inaction (l, unloading,
				 "the kernel does not offer stacktrace_setup");
  else if (from_kernel)
    _dl_sframe_explain_load (l, NULL, &(struct dl_sframe_answers) { 0 });
  else
    _dl_sframe_explain_inaction (l, unloading,
				 mode == tunable_off ? "glibc.rtld.sframe is 0"
				 : "the program is not being run");
}

static void
run_batch (const struct batch *batch)
{
  if (mode != registering)
    {
      for (unsigned int i = 0; dl_sframe_debugging () && i < batch->nmaps; ++i)
	if (is_affected (batch, batch->maps[i]))
	  explain_unasked (batch->maps[i], batch->unloading,
			   is_from_kernel (batch, batch->maps[i]));
      return;
    }

  /* A page of stack that the program would not have touched costs more than
     all the rest, so take only what BATCH is likely to need.  */
  size_t capacity = MIN (2 * batch->nmaps, requests_on_stack);
  dl_sframe_request_t on_stack[capacity];
  struct requests requests = { on_stack, capacity };
  int saved_errno = errno;

  collect_requests (batch, &requests);
  if (requests.count > requests.capacity && grow_requests (&requests))
    collect_requests (batch, &requests);
  bool answered = submit (&requests, batch->unloading);

  if (!batch->unloading)
    finish_load (batch, &requests, may_use_store (&requests, answered));
  else if (dl_sframe_debugging ())
    explain_unload (batch, &requests);

  if (requests.is_mapped)
    __munmap (requests.array, requests.capacity * sizeof (*requests.array));
  __set_errno (saved_errno);
}

void
_dl_sframe_init (void)
{
  kernel_call = dl_sframe_find_call ();
  if (kernel_call == 0)
    mode = kernel_lacks_call;
  else if (TUNABLE_GET (glibc, rtld, sframe, int32_t, NULL) == 0)
    mode = tunable_off;
  else
    {
      mode = registering;
      _dl_sframe_store_init ();
    }
}

#ifdef SHARED
void
_dl_sframe_startup (struct link_map *main_map, bool rtld_is_main)
{
  run_batch (&(struct batch)
    {
      .maps = main_map->l_searchlist.r_list,
      .nmaps = main_map->l_searchlist.r_nlist,
      .at_startup = true,
      .program_from_kernel = rtld_is_main ? NULL : main_map,
    });

  if (dl_sframe_debugging () && GLRO(dl_sysinfo_map) != NULL)
    explain_unasked (GLRO(dl_sysinfo_map), false, true);
}
#endif

void
_dl_sframe_open (struct link_map *new)
{
  run_batch (&(struct batch)
    {
      .maps = new->l_searchlist.r_list,
      .nmaps = new->l_searchlist.r_nlist,
    });
}

void
_dl_sframe_close (struct link_map **maps, unsigned int count)
{
  run_batch (&(struct batch)
    {
      .maps = maps,
      .nmaps = count,
      .unloading = true,
    });
}

#endif /* DL_SFRAME_REGISTRATION */
