/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The key under which ld.so looks for an object's table. */
#ifndef STORE_KEY_H
#define STORE_KEY_H

#include "dl-sframe-format.h"
#include "elf/object.h"

/* Fails, as for a file that is not for us, if the object has no usable build id. */
bool store_key(struct sframe_key *key, const struct object *object);

#endif
