/* Ask the kernel which code has an SFrame table.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

#include <stdbool.h>
#include <stdio.h>

static bool
is_registered (const void *code)
{
  FILE *file = fopen ("/proc/self/sframe", "r");
  if (file == NULL)
    return false;

  unsigned long int address = (unsigned long int) code;
  unsigned long int start, end;
  bool found = false;
  while (!found && fscanf (file, "%lx-%lx%*[^\n]", &start, &end) == 2)
    found = address >= start && address < end;
  fclose (file);
  return found;
}
