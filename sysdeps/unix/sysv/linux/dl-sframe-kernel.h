/* The kernel's interface for SFrame tables.  Linux version.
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

#ifndef _DL_SFRAME_KERNEL_H
#define _DL_SFRAME_KERNEL_H

#include <bits/wordsize.h>

/* SFrame describes no 32-bit ABI.  */
#if ENABLE_SFRAME_REGISTRATION && __WORDSIZE == 64
# define DL_SFRAME_REGISTRATION 1

# include <elf/dl-sframe-object.h>
# include <errno.h>
# include <ldsodefs.h>
# include <stdbool.h>
# include <sys/stacktrace.h>
# include <sysdep.h>

/* One range of text and its table, and the kernel's answer.  */
typedef struct stacktrace_sframe dl_sframe_request_t;

/* Return the value to pass to dl_sframe_submit, or 0 if the kernel takes
   no tables.  Never probe: the number is provisional, and on another
   kernel it can be another call.  */
static inline long int
dl_sframe_find_call (void)
{
  for (const ElfW(auxv_t) *av = GLRO(dl_auxv); av->a_type != AT_NULL; ++av)
    if (av->a_type == AT_STACKTRACE_SETUP)
      return av->a_un.a_val;
  return 0;
}

static inline dl_sframe_request_t
dl_sframe_request (const struct dl_sframe_table *table, ElfW(Addr) text,
		   size_t text_size)
{
  /* The result stays as it is here if a sandbox fakes the call.  */
  return (dl_sframe_request_t)
    {
      .table_start = table->start,
      .table_length = table->size,
      .text_start = text,
      .text_length = text_size,
      .flags = table->stored ? STACKTRACE_SFRAME_STORED : 0,
      .result = -ENOSYS,
    };
}

/* Register, or UNREGISTER, the COUNT REQUESTS in one system call.  Return
   whether the kernel has looked at them.  */
static inline bool
dl_sframe_submit (long int call, bool unregister,
		  dl_sframe_request_t *requests, size_t count)
{
  int op = (unregister ? STACKTRACE_UNREGISTER_SFRAME_BATCH
	    : STACKTRACE_REGISTER_SFRAME_BATCH);
  long int ret = INTERNAL_SYSCALL_NCS_CALL (call, op, requests, count,
					    sizeof (*requests), 0);
  if (INTERNAL_SYSCALL_ERROR_P (ret))
    for (size_t i = 0; i < count; ++i)
      requests[i].result = -INTERNAL_SYSCALL_ERRNO (ret);
  return !INTERNAL_SYSCALL_ERROR_P (ret) && requests[0].result != -ENOSYS;
}

/* Return 0 if the submitted REQUEST was granted, or else an errno.  */
static inline int
dl_sframe_request_error (const dl_sframe_request_t *request)
{
  return -request->result;
}

/* Is REQUEST about the STORED or the own table of the code at TEXT?  */
static inline bool
dl_sframe_request_is_for (const dl_sframe_request_t *request, ElfW(Addr) text,
			  bool stored)
{
  return (request->text_start == text
	  && ((request->flags & STACKTRACE_SFRAME_STORED) != 0) == stored);
}

/* One range of text, and the name of a file for the kernel to hold.  */
typedef struct stacktrace_held dl_sframe_held_t;

static inline dl_sframe_held_t
dl_sframe_held (const char *name, ElfW(Addr) place, ElfW(Addr) text,
		size_t text_size)
{
  return (dl_sframe_held_t)
    {
      .name = (uintptr_t) name,
      .text_start = text,
      .text_length = text_size,
      .table_place = place,
      .result = -ENOSYS,
    };
}

/* Register the COUNT tables HELD in DIRECTORY in one system call.  */
static inline void
dl_sframe_submit_held (long int call, int directory, dl_sframe_held_t *held,
		       size_t count)
{
  long int ret = INTERNAL_SYSCALL_NCS_CALL (call, STACKTRACE_HOLD_SFRAME_BATCH,
					    held, count, sizeof (*held),
					    directory);
  if (INTERNAL_SYSCALL_ERROR_P (ret))
    for (size_t i = 0; i < count; ++i)
      held[i].result = -INTERNAL_SYSCALL_ERRNO (ret);
}

/* Return the request that the submitted HELD amounts to.  */
static inline dl_sframe_request_t
dl_sframe_held_request (const dl_sframe_held_t *held)
{
  return (dl_sframe_request_t)
    {
      .text_start = held->text_start,
      .flags = STACKTRACE_SFRAME_STORED,
      .result = held->result,
    };
}

#else
# define DL_SFRAME_REGISTRATION 0
#endif

#endif /* dl-sframe-kernel.h */
