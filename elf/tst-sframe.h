/* Ask the kernel which code has an SFrame table.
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
