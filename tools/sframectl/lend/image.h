/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Where in a file the ELF image begins.  A library can lie in an archive, such as a zip file. */
#ifndef LEND_IMAGE_H
#define LEND_IMAGE_H

#include <stdint.h>

#include "util/problem.h"

/* Set *START to the offset of the image that has code at OFFSET. */
bool find_image(int file, uint64_t offset, uint64_t *start, struct problem *problem);

#endif
