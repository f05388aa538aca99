/* Test that an object's SFrame table is registered while it is loaded.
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

#include <errno.h>
#include <support/check.h>
#include <support/xdlfcn.h>
#include <sys/auxv.h>
#include <sys/stacktrace.h>

#include "tst-sframe.h"

#define MODULE "tst-sframe-mod.so"

static void
test_namespace (Lmid_t namespace)
{
  void *handle = xdlmopen (namespace, MODULE, RTLD_NOW);
  void *function = xdlsym (handle, "function");
  TEST_VERIFY (*(bool *) xdlsym (handle, "registered_in_constructor"));
  TEST_VERIFY (is_registered (xdlsym (handle, "fopen")));

  bool in_destructor = false;
  *(bool **) xdlsym (handle, "registered_in_destructor") = &in_destructor;
  xdlclose (handle);
  TEST_VERIFY (in_destructor);
  TEST_VERIFY (!is_registered (function));
}

static void
test_references (void)
{
  errno = EDOM;
  void *handle = xdlopen (MODULE, RTLD_NOW);
  TEST_COMPARE (errno, EDOM);

  void *function = xdlsym (handle, "function");
  xdlclose (xdlopen (MODULE, RTLD_NOW));
  TEST_VERIFY (is_registered (function));

  xdlclose (xdlopen (MODULE, RTLD_NOW | RTLD_NODELETE));
  xdlclose (handle);
  TEST_VERIFY (is_registered (function));
}

static int
do_test (void)
{
  if (!ENABLE_SFRAME_REGISTRATION)
    FAIL_UNSUPPORTED ("built without --enable-sframe-registration");
  if (getauxval (AT_STACKTRACE_SETUP) == 0)
    FAIL_UNSUPPORTED ("the kernel does not offer stacktrace_setup");

  test_namespace (LM_ID_BASE);
  test_namespace (LM_ID_NEWLM);
  test_references ();
  return 0;
}

#include <support/test-driver.c>
