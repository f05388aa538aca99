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

#include <dl-sframe.h>

#if DL_SFRAME_REGISTRATION

#include <errno.h>
#include <string.h>

#include "dl-sframe-debug.h"
#include "dl-sframe-store.h"

enum
{
  table_magic = 0xdee2,
  oldest_version = 2,
  newest_version = 3
};

/* What became of one object's requests for one table.  ERROR is that of
   the first to fail.  */
struct outcome
{
  bool stored;
  bool any_made;
  bool any_granted;
  int error;
};

/* Take the requests for L's STORED or own table from ANSWERS.  */
static struct outcome
take_outcome (const struct link_map *l, struct dl_sframe_answers *answers,
	      bool stored, bool unloading)
{
  struct outcome outcome = { .stored = stored };

  DL_SFRAME_FOR_EACH_TEXT (ph, l)
    {
      /* A request is missing only if there was no room for it.  */
      int error = ENOMEM;
      if (answers->next < answers->end
	  && dl_sframe_request_is_for (answers->next, l->l_addr + ph->p_vaddr,
				       stored))
	{
	  outcome.any_made = true;
	  error = dl_sframe_request_error (answers->next++);
	}

      if (error == 0)
	outcome.any_granted = true;
      else if (outcome.error == 0)
	outcome.error = error;
      if (unloading)
	break;
    }
  return outcome;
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
  struct dl_sframe_preamble preamble;
  memcpy (&preamble, (const void *) table->start, sizeof (preamble));

  if (preamble.magic != table_magic)
    _dl_debug_printf_c (", but unusable: bad magic number");
  else if (preamble.version < oldest_version
	   || preamble.version > newest_version)
    _dl_debug_printf_c (", but unusable: unsupported version %u",
			(unsigned int) preamble.version);
}

/* Print a line about L's STORED or own table.  RESULT is what became of
   it, and CAUSE is NULL or what went wrong.  */
static void
explain (const struct link_map *l, bool stored, bool unloading,
	 const char *result, const char *cause)
{
  _dl_debug_printf ("sframe: %s %s [%lu]: ", unloading ? "unload" : "load",
		    DSO_FILENAME (l->l_name), l->l_ns);

  struct dl_sframe_table table = { 0 };
  const char *why = stored ? NULL : dl_sframe_own_table (l, &table);
  if (why != NULL)
    {
      _dl_debug_printf_c ("not registered: %s%s\n", why,
			  _dl_sframe_store_state == dl_sframe_store_present
			  ? ", and no table from the store" : "");
      return;
    }

  if (stored)
    {
      _dl_debug_printf_c ("table from ");
      _dl_sframe_store_print_path (l);
    }
  else
    print_range ("table", table.start, table.size);
  DL_SFRAME_FOR_EACH_TEXT (ph, l)
    print_range (", text", l->l_addr + ph->p_vaddr, ph->p_memsz);

  _dl_debug_printf_c (": %s", result);
  if (cause != NULL)
    _dl_debug_printf_c (": %s", cause);
  else if (!unloading && !stored)
    print_header_fault (&table);
  _dl_debug_printf_c ("\n");
}

static void
explain_outcome (const struct link_map *l, bool unloading,
		 const struct outcome *outcome)
{
  const char *cause = NULL, *result;
  if (outcome->error != 0)
    cause = strerrorname_np (outcome->error) ?: "unknown error";

  if (unloading)
    result = outcome->any_granted ? "unregistered" : "not unregistered";
  else
    result = (cause == NULL ? "registered"
	      : outcome->any_granted ? "partly registered" : "not registered");
  explain (l, outcome->stored, unloading, result, cause);
}

void
_dl_sframe_explain_load (const struct link_map *l,
			 struct dl_sframe_answers *own,
			 struct dl_sframe_answers *stored)
{
  struct outcome of_stored = take_outcome (l, stored, true, false);
  struct outcome of_own = { 0 };
  if (own != NULL)
    of_own = take_outcome (l, own, false, false);

  if (of_stored.any_made)
    {
      explain_outcome (l, false, &of_stored);

      /* If that was refused, a second line is about what is used instead.  */
      struct dl_sframe_table table;
      if (of_stored.any_granted || dl_sframe_own_table (l, &table) != NULL)
	return;
    }

  if (own != NULL)
    explain_outcome (l, false, &of_own);
  else
    explain (l, false, false, "registered by the kernel", NULL);
}

void
_dl_sframe_explain_unload (const struct link_map *l,
			   struct dl_sframe_answers *answers)
{
  struct outcome of_stored = take_outcome (l, answers, true, true);
  struct outcome of_own = take_outcome (l, answers, false, true);

  explain_outcome (l, true, of_stored.any_granted ? &of_stored : &of_own);
}

void
_dl_sframe_explain_inaction (const struct link_map *l, bool unloading,
			     const char *why)
{
  explain (l, false, unloading, "not registered", why);
}

#endif /* DL_SFRAME_REGISTRATION */
