/* Tell the kernel where the SFrame tables of loaded objects are.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

/* Nothing is remembered about an object that has a table of its own: all
   that is needed is in its program headers, and struct link_map cannot
   grow, because static dlopen depends on its layout.  No page of a table
   is touched, except to explain it under LD_DEBUG=sframe.  */

#include <dl-sframe.h>

#if DL_SFRAME_REGISTRATION

#include <array_length.h>
#include <dl-tunables.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "dl-sframe-store.h"

/* The part of a table that is the same in every version.  */
struct preamble
{
  uint16_t magic;
  uint8_t version;
  uint8_t flags;
};

enum
{
  table_magic = 0xdee2,
  oldest_version = 2,
  newest_version = 3,

  /* Enough for most programs, and little enough for a small thread.  */
  requests_on_stack = 64
};

static enum
{
  not_running,			/* As under ldd.  */
  tunable_off,
  kernel_lacks_call,
  registering
} mode attribute_relro;

static long int kernel_call attribute_relro;

/* Each of these is one system call, or none.  A load takes the first
   three, in this order.  */
enum pass
{
  register_own,
  unregister_replaced,
  register_stored,
  unregister_all
};

/* The objects that one start-up, dlopen or dlclose affects.  */
struct batch
{
  /* A superset of them; see is_affected.  */
  struct link_map **maps;
  unsigned int nmaps;
  bool at_startup;
  const struct link_map *program_from_kernel;

  /* In the order of MAPS.  Those that exceed CAPACITY are left out.  */
  enum pass pass;
  dl_sframe_request_t *requests;
  size_t capacity;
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
  if (batch->pass == unregister_all)
    return l->l_removed;
  return !l->l_relocated || is_from_kernel (batch, l);
}

/* Set *TABLE to L's own.  If there is nothing to register, return why.  */
static const char *
find_own_table (const struct link_map *l, struct dl_sframe_table *table)
{
  const ElfW(Phdr) *found = NULL;
  bool has_text = false;

  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (ph->p_type == PT_GNU_SFRAME && found == NULL)
      found = ph;
    else if (dl_sframe_is_text (ph))
      has_text = true;

  if (found == NULL)
    return "no PT_GNU_SFRAME segment";
  if (found->p_memsz == 0)
    return "the PT_GNU_SFRAME segment is empty";
  if (!dl_sframe_is_loaded (l, found->p_vaddr, sizeof (struct preamble)))
    return "the PT_GNU_SFRAME segment is not loaded";
  if (!has_text)
    return "no executable segment";

  *table = (struct dl_sframe_table)
    {
      .start = l->l_addr + found->p_vaddr,
      .size = found->p_memsz,
    };
  return NULL;
}

/* Set *TABLE to the one of L's that BATCH's pass is about, if any.  */
static bool
choose_table (const struct batch *batch, const struct link_map *l,
	      struct dl_sframe_table *table)
{
  if (!is_affected (batch, l))
    return false;
  if (batch->pass == register_own)
    return !is_from_kernel (batch, l) && find_own_table (l, table) == NULL;

  const struct dl_sframe_table *stored = _dl_sframe_store_find (l);
  if (stored == NULL)
    return batch->pass == unregister_all && find_own_table (l, table) == NULL;
  if (batch->pass == unregister_replaced)
    return find_own_table (l, table) == NULL;
  *table = *stored;
  return true;
}

static bool
unregisters (const struct batch *batch)
{
  return batch->pass == unregister_replaced || batch->pass == unregister_all;
}

/* Append the requests for L to the first COUNT, as far as CAPACITY goes,
   and return the new count.  Registering takes one for each executable
   segment, unregistering just one.  */
static size_t
add_requests (const struct batch *batch, const struct link_map *l,
	      size_t count, size_t capacity)
{
  struct dl_sframe_table table;
  if (!choose_table (batch, l, &table))
    return count;

  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (dl_sframe_is_text (ph))
      {
	if (count < capacity)
	  batch->requests[count]
	    = dl_sframe_request (table.start, table.size, table.bias,
				 l->l_addr + ph->p_vaddr, ph->p_memsz);
	++count;
	if (unregisters (batch))
	  break;
      }
  return count;
}

/* Fill in BATCH's requests, and return how many it needs.  */
static size_t
collect_requests (const struct batch *batch)
{
  size_t count = 0;
  for (unsigned int i = 0; i < batch->nmaps; ++i)
    count = add_requests (batch, batch->maps[i], count, batch->capacity);
  return count;
}

static void
free_requests (const struct batch *batch)
{
  if (batch->is_mapped)
    __munmap (batch->requests, batch->capacity * sizeof (*batch->requests));
}

/* Give BATCH room for COUNT requests, if possible.  Not from malloc, which
   the program can observe, and which sets an errno that ld.so cannot
   restore.  */
static void
grow_requests (struct batch *batch, size_t count)
{
  void *room = __mmap (NULL, count * sizeof (*batch->requests),
		       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
  if (room != MAP_FAILED)
    {
      free_requests (batch);
      batch->requests = room;
      batch->capacity = count;
      batch->is_mapped = true;
    }
}

enum answer
{
  not_asked,
  denied,
  answered
};

static enum answer
run_pass (struct batch *batch, enum pass pass)
{
  batch->pass = pass;
  size_t count = mode == registering ? collect_requests (batch) : 0;
  if (count == 0)
    return not_asked;

  if (count > batch->capacity)
    {
      grow_requests (batch, count);
      collect_requests (batch);
      count = batch->capacity;
    }
  return (dl_sframe_submit (kernel_call, unregisters (batch), batch->requests,
			    count) ? answered : denied);
}

/* What became of one object's requests.  ERROR is that of the first to
   fail.  */
struct outcome
{
  bool any_granted;
  int error;
};

/* L's requests in BATCH begin at *NEXT; advance it past them.  */
static struct outcome
take_outcome (const struct batch *batch, const struct link_map *l,
	      size_t *next)
{
  struct outcome outcome = { false, 0 };

  for (size_t end = add_requests (batch, l, *next, 0); *next < end; ++*next)
    {
      int error = (*next < batch->capacity
		   ? dl_sframe_request_error (&batch->requests[*next])
		   : ENOMEM);
      if (error == 0)
	outcome.any_granted = true;
      else if (outcome.error == 0)
	outcome.error = error;
    }
  return outcome;
}

static bool
debugging (void)
{
  return __glibc_unlikely (GLRO(dl_debug_mask) & DL_DEBUG_SFRAME);
}

static void
print_range (const char *label, unsigned long int start, size_t size)
{
  unsigned long int end = start + size;
  _dl_debug_printf_c ("%s %lx-%lx", label, start, end);
}

/* The kernel leaves the header to the first stack trace, so a table that
   it has accepted can still be useless.  */
static void
print_header_fault (const struct dl_sframe_table *table)
{
  struct preamble preamble;
  memcpy (&preamble, (const void *) table->start, sizeof (preamble));

  if (preamble.magic != table_magic)
    _dl_debug_printf_c (", but unusable: bad magic number");
  else if (preamble.version < oldest_version
	   || preamble.version > newest_version)
    _dl_debug_printf_c (", but unusable: unsupported version %u",
			(unsigned int) preamble.version);
}

/* Print L's line.  If it has a table, RESULT is what became of that, and
   CAUSE is NULL or what went wrong.  */
static void
explain (const struct link_map *l, bool unloading, const char *result,
	 const char *cause)
{
  _dl_debug_printf ("sframe: %s %s [%lu]: ", unloading ? "unload" : "load",
		    DSO_FILENAME (l->l_name), l->l_ns);

  const struct dl_sframe_table *stored = _dl_sframe_store_find (l);
  struct dl_sframe_table table;
  const char *why = NULL;
  if (stored != NULL)
    table = *stored;
  else
    why = find_own_table (l, &table);
  if (why != NULL)
    {
      _dl_debug_printf_c ("not registered: %s%s\n", why,
			  _dl_sframe_store_state == dl_sframe_store_present
			  ? ", and no table from the store" : "");
      return;
    }

  print_range ("table", table.start, table.size);
  if (stored != NULL)
    {
      _dl_debug_printf_c (" from ");
      _dl_sframe_store_print_path (l);
    }
  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (dl_sframe_is_text (ph))
      print_range (", text", l->l_addr + ph->p_vaddr, ph->p_memsz);

  _dl_debug_printf_c (": %s", result);
  if (cause != NULL)
    _dl_debug_printf_c (": %s", cause);
  else if (!unloading && stored == NULL)
    print_header_fault (&table);
  _dl_debug_printf_c ("\n");
}

static void
explain_mode (const struct link_map *l, bool unloading)
{
  explain (l, unloading, "not registered",
	   mode == tunable_off ? "glibc.rtld.sframe is 0"
	   : mode == kernel_lacks_call
	   ? "the kernel does not offer stacktrace_setup"
	   : "the program is not being run");
}

/* Explain an object that exec loaded.  The tunable has no say in those.  */
static void
explain_kernel_object (const struct link_map *l)
{
  if (mode == kernel_lacks_call)
    explain_mode (l, false);
  else
    explain (l, false, "registered by the kernel", NULL);
}

static void
explain_outcome (const struct link_map *l, bool unloading,
		 struct outcome outcome)
{
  const char *cause = NULL;
  if (outcome.error != 0)
    cause = strerrorname_np (outcome.error) ?: "unknown error";

  if (mode != registering)
    explain_mode (l, unloading);
  else if (unloading)
    explain (l, true,
	     outcome.any_granted ? "unregistered" : "not unregistered", cause);
  else
    explain (l, false, (cause == NULL ? "registered"
			: outcome.any_granted ? "partly registered"
			: "not registered"),
	     cause);
}

/* Explain the objects for which the pass that has just run is the last.  */
static void
explain_pass (const struct batch *batch)
{
  size_t next = 0;
  for (unsigned int i = 0; i < batch->nmaps; ++i)
    {
      const struct link_map *l = batch->maps[i];
      struct outcome outcome = take_outcome (batch, l, &next);
      bool is_stored = _dl_sframe_store_find (l) != NULL;

      if (!is_affected (batch, l)
	  || (batch->pass == register_own && is_stored)
	  || (batch->pass == register_stored && !is_stored))
	continue;
      if (batch->pass == register_own && is_from_kernel (batch, l))
	explain_kernel_object (l);
      else
	explain_outcome (l, unregisters (batch), outcome);
    }
}

/* A sandbox that denies the call might not survive a look at the store.  */
static bool
may_use_store (enum answer answer)
{
  if (mode != registering || _dl_sframe_store_state == dl_sframe_store_absent)
    return false;
  if (answer != not_asked)
    return answer == answered;

  dl_sframe_request_t no_table = dl_sframe_request (0, 0, 0, 0, 0);
  return dl_sframe_submit (kernel_call, true, &no_table, 1);
}

/* Return whether there were any.  */
static bool
map_stored_tables (const struct batch *batch, bool *any_replaced)
{
  struct dl_sframe_visit visit = DL_SFRAME_VISIT_INITIALIZER;
  bool any = false;

  for (unsigned int i = 0; i < batch->nmaps; ++i)
    if (is_affected (batch, batch->maps[i]))
      {
	struct dl_sframe_table own;
	bool has_own = find_own_table (batch->maps[i], &own) == NULL;

	if (_dl_sframe_store_map (&visit, batch->maps[i], has_own))
	  {
	    any = true;
	    *any_replaced |= has_own;
	  }
	else if (_dl_sframe_store_state == dl_sframe_store_absent)
	  break;
      }
  _dl_sframe_store_leave (&visit);
  return any;
}

static void
load (struct batch *batch)
{
  bool any_replaced = false;
  bool any_stored = (may_use_store (run_pass (batch, register_own))
		     && map_stored_tables (batch, &any_replaced));
  if (debugging ())
    explain_pass (batch);
  if (!any_stored)
    return;

  if (any_replaced)
    run_pass (batch, unregister_replaced);
  run_pass (batch, register_stored);
  if (debugging ())
    explain_pass (batch);
}

static void
unload (struct batch *batch)
{
  run_pass (batch, unregister_all);
  if (debugging ())
    explain_pass (batch);

  for (unsigned int i = 0; i < batch->nmaps; ++i)
    if (is_affected (batch, batch->maps[i]))
      _dl_sframe_store_release (batch->maps[i]);
}

static void
run_batch (void (*run) (struct batch *), struct batch batch)
{
  dl_sframe_request_t on_stack[requests_on_stack];
  int saved_errno = errno;

  batch.requests = on_stack;
  batch.capacity = array_length (on_stack);
  run (&batch);
  free_requests (&batch);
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
    mode = registering;
}

#ifdef SHARED
void
_dl_sframe_startup (struct link_map *main_map, bool rtld_is_main)
{
  run_batch (load, (struct batch)
    {
      .maps = main_map->l_searchlist.r_list,
      .nmaps = main_map->l_searchlist.r_nlist,
      .at_startup = true,
      .program_from_kernel = rtld_is_main ? NULL : main_map,
    });

  if (debugging () && GLRO(dl_sysinfo_map) != NULL)
    explain_kernel_object (GLRO(dl_sysinfo_map));
}
#endif

void
_dl_sframe_open (struct link_map *new)
{
  run_batch (load, (struct batch)
    {
      .maps = new->l_searchlist.r_list,
      .nmaps = new->l_searchlist.r_nlist,
    });
}

void
_dl_sframe_close (struct link_map **maps, unsigned int count)
{
  run_batch (unload, (struct batch) { .maps = maps, .nmaps = count });
}

#endif /* DL_SFRAME_REGISTRATION */
