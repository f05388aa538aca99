/* Tell the kernel where the SFrame tables of loaded objects are.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

/* Nothing is remembered about an object: all that is needed is in its
   program headers, and struct link_map cannot grow, because static dlopen
   depends on its layout.  No page of a table is touched, except to
   explain it under LD_DEBUG=sframe.  */

#include <dl-sframe.h>

#if DL_SFRAME_REGISTRATION

#include <array_length.h>
#include <dl-tunables.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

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

/* The objects that one start-up, dlopen or dlclose affects.  */
struct batch
{
  /* A superset of them; see is_affected.  */
  struct link_map **maps;
  unsigned int nmaps;
  const struct link_map *loaded_by_kernel;
  bool unloading;

  /* In the order of MAPS.  Those that exceed CAPACITY are left out.  */
  dl_sframe_request_t *requests;
  size_t capacity;
};

static bool
is_affected (const struct batch *batch, const struct link_map *l)
{
  /* In another namespace, ld.so is only a proxy.  */
  if (l != l->l_real || l == batch->loaded_by_kernel)
    return false;
  return batch->unloading ? l->l_removed : !l->l_relocated;
}

static bool
is_text (const ElfW(Phdr) *ph)
{
  return ph->p_type == PT_LOAD && (ph->p_flags & PF_X) && ph->p_memsz != 0;
}

/* Does TABLE begin in readable memory that comes from L's file?  */
static bool
is_loaded (const struct link_map *l, const ElfW(Phdr) *table)
{
  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (ph->p_type == PT_LOAD && (ph->p_flags & PF_R)
	&& ph->p_filesz >= sizeof (struct preamble)
	&& (table->p_vaddr - ph->p_vaddr
	    <= ph->p_filesz - sizeof (struct preamble)))
      return true;
  return false;
}

/* Return the program header of L's table.  If there is nothing to
   register, return NULL and set *WHY.  */
static const ElfW(Phdr) *
find_table (const struct link_map *l, const char **why)
{
  const ElfW(Phdr) *table = NULL;
  bool has_text = false;

  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (ph->p_type == PT_GNU_SFRAME && table == NULL)
      table = ph;
    else if (is_text (ph))
      has_text = true;

  if (table == NULL)
    *why = "no PT_GNU_SFRAME segment";
  else if (table->p_memsz == 0)
    *why = "the PT_GNU_SFRAME segment is empty";
  else if (!is_loaded (l, table))
    *why = "the PT_GNU_SFRAME segment is not loaded";
  else if (!has_text)
    *why = "no executable segment";
  else
    return table;
  return NULL;
}

/* Append the requests for L to the first COUNT, and return the new count.
   Loading takes one for each executable segment, unloading just one.  */
static size_t
add_requests (const struct batch *batch, const struct link_map *l,
	      size_t count)
{
  const char *why;
  const ElfW(Phdr) *table = find_table (l, &why);
  if (table == NULL)
    return count;

  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (is_text (ph))
      {
	if (count < batch->capacity)
	  batch->requests[count]
	    = dl_sframe_request (l->l_addr + table->p_vaddr, table->p_memsz,
				 l->l_addr + ph->p_vaddr, ph->p_memsz);
	++count;
	if (batch->unloading)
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
    if (is_affected (batch, batch->maps[i]))
      count = add_requests (batch, batch->maps[i], count);
  return count;
}

static void
print_range (const struct link_map *l, const char *label,
	     const ElfW(Phdr) *ph)
{
  unsigned long int start = l->l_addr + ph->p_vaddr;
  unsigned long int end = start + ph->p_memsz;
  _dl_debug_printf_c ("%s %lx-%lx", label, start, end);
}

/* The kernel leaves the header to the first stack trace, so a table that
   it has accepted can still be useless.  */
static void
print_header_fault (const struct link_map *l, const ElfW(Phdr) *table)
{
  struct preamble preamble;
  memcpy (&preamble, (const void *) (l->l_addr + table->p_vaddr),
	  sizeof (preamble));

  if (preamble.magic != table_magic)
    _dl_debug_printf_c (", but unusable: bad magic number");
  else if (preamble.version < oldest_version
	   || preamble.version > newest_version)
    _dl_debug_printf_c (", but unusable: unsupported version %u",
			(unsigned int) preamble.version);
}

/* Print L's line.  If it has a table, OUTCOME is what became of that, and
   CAUSE is NULL or what went wrong.  */
static void
explain (const struct link_map *l, bool unloading, const char *outcome,
	 const char *cause)
{
  _dl_debug_printf ("sframe: %s %s [%lu]: ", unloading ? "unload" : "load",
		    DSO_FILENAME (l->l_name), l->l_ns);

  const ElfW(Phdr) *table = find_table (l, &cause);
  if (table == NULL)
    {
      _dl_debug_printf_c ("not registered: %s\n", cause);
      return;
    }

  print_range (l, "table", table);
  for (const ElfW(Phdr) *ph = l->l_phdr; ph < l->l_phdr + l->l_phnum; ++ph)
    if (is_text (ph))
      print_range (l, ", text", ph);

  _dl_debug_printf_c (": %s", outcome);
  if (cause != NULL)
    _dl_debug_printf_c (": %s", cause);
  else if (!unloading)
    print_header_fault (l, table);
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

/* Explain L, whose requests in BATCH begin at FIRST.  Return their end.  */
static size_t
explain_requests (const struct batch *batch, const struct link_map *l,
		  size_t first)
{
  const struct batch only_counts = { .unloading = batch->unloading };
  size_t end = add_requests (&only_counts, l, first);
  bool any_granted = false;
  const char *cause = NULL;

  for (size_t i = first; i < end; ++i)
    {
      int error = (i < batch->capacity
		   ? dl_sframe_request_error (&batch->requests[i]) : ENOMEM);
      if (error == 0)
	any_granted = true;
      else if (cause == NULL)
	cause = strerrorname_np (error) ?: "unknown error";
    }

  if (batch->unloading)
    explain (l, true, any_granted ? "unregistered" : "not unregistered",
	     cause);
  else
    explain (l, false, (cause == NULL ? "registered"
			: any_granted ? "partly registered" : "not registered"),
	     cause);
  return end;
}

static void
explain_batch (const struct batch *batch)
{
  size_t next = 0;
  for (unsigned int i = 0; i < batch->nmaps; ++i)
    if (!is_affected (batch, batch->maps[i]))
      continue;
    else if (mode == registering)
      next = explain_requests (batch, batch->maps[i], next);
    else
      explain_mode (batch->maps[i], batch->unloading);
}

static bool
debugging (void)
{
  return __glibc_unlikely (GLRO(dl_debug_mask) & DL_DEBUG_SFRAME);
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
      batch->requests = room;
      batch->capacity = count;
    }
}

static void
run_batch (struct batch batch)
{
  dl_sframe_request_t on_stack[requests_on_stack];
  int saved_errno = errno;

  batch.requests = on_stack;
  batch.capacity = array_length (on_stack);

  size_t count = mode == registering ? collect_requests (&batch) : 0;
  if (count > batch.capacity)
    {
      grow_requests (&batch, count);
      collect_requests (&batch);
      count = batch.capacity;
    }
  if (count != 0)
    dl_sframe_submit (kernel_call, batch.unloading, batch.requests, count);

  if (debugging ())
    explain_batch (&batch);

  if (batch.requests != on_stack)
    __munmap (batch.requests, batch.capacity * sizeof (*batch.requests));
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
/* Explain an object that exec loaded.  The tunable has no say in those.  */
static void
explain_kernel_object (const struct link_map *l)
{
  if (mode == kernel_lacks_call)
    explain_mode (l, false);
  else
    explain (l, false, "registered by the kernel", NULL);
}

void
_dl_sframe_startup (struct link_map *main_map, bool rtld_is_main)
{
  if (debugging ())
    {
      if (!rtld_is_main)
	explain_kernel_object (main_map);
      for (const struct link_map *l = main_map; l != NULL; l = l->l_next)
	if (is_rtld_link_map (l) || l == GLRO(dl_sysinfo_map))
	  explain_kernel_object (l);
    }

  run_batch ((struct batch)
    {
      .maps = main_map->l_searchlist.r_list,
      .nmaps = main_map->l_searchlist.r_nlist,
      .loaded_by_kernel = rtld_is_main ? NULL : main_map,
    });
}
#endif

void
_dl_sframe_open (struct link_map *new)
{
  run_batch ((struct batch)
    {
      .maps = new->l_searchlist.r_list,
      .nmaps = new->l_searchlist.r_nlist,
    });
}

void
_dl_sframe_close (struct link_map **maps, unsigned int count)
{
  run_batch ((struct batch)
    {
      .maps = maps,
      .nmaps = count,
      .unloading = true,
    });
}

#endif /* DL_SFRAME_REGISTRATION */
