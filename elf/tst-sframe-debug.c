/* Test that LD_DEBUG=sframe explains each load and unload, on any kernel.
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

#include <stdlib.h>
#include <string.h>
#include <support/check.h>
#include <support/support.h>
#include <support/xdlfcn.h>
#include <support/xstdio.h>
#include <support/xunistd.h>
#include <sys/auxv.h>
#include <sys/stacktrace.h>

static char *log_name;

/* The loader names its log after the first process, not the driver's
   child.  */
static void
prepare (int argc, char **argv)
{
  log_name = xasprintf ("%s.%d", getenv ("LD_DEBUG_OUTPUT"), getpid ());
}
#define PREPARE prepare

static int
count_lines (const char *event, const char *outcome)
{
  FILE *log = xfopen (log_name, "r");
  char *line = NULL;
  size_t size = 0;
  int count = 0;

  while (xgetline (&line, &size, log) != 0)
    count += (strstr (line, event) != NULL && strstr (line, outcome) != NULL
	      && strstr (line, "tst-sframe-mod.so") != NULL);
  free (line);
  xfclose (log);
  return count;
}

static int
do_test (void)
{
  if (!ENABLE_SFRAME_REGISTRATION)
    FAIL_UNSUPPORTED ("built without --enable-sframe-registration");

  bool offered = getauxval (AT_STACKTRACE_SETUP) != 0;
  const char *refusal = ": not registered: the kernel does not offer";

  xdlclose (xdlopen ("tst-sframe-mod.so", RTLD_NOW));
  TEST_COMPARE (count_lines ("sframe: load ",
			     offered ? ": registered\n" : refusal), 1);
  TEST_COMPARE (count_lines ("sframe: unload ",
			     offered ? ": unregistered\n" : refusal), 1);

  xunlink (log_name);
  return 0;
}

#include <support/test-driver.c>
