/* The format of the store of SFrame tables.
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

/* The program that writes the store includes this file too, so it uses
   nothing internal to glibc.

   The store is one directory for each version of the format.  It holds
   an index, and for each object a file that is nothing but its table.  */

#ifndef _DL_SFRAME_FORMAT_H
#define _DL_SFRAME_FORMAT_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SFRAME_STORE_VERSION "/1"
#define SFRAME_STORE_DIRECTORY "/var/cache/sframe" SFRAME_STORE_VERSION

/* The room for the same directory in a user's own store, with its NUL.  */
#define SFRAME_USER_STORE_SIZE 256

#define SFRAME_STORE_INDEX "index"
#define SFRAME_STORE_MAGIC "SFrame store 1\n"

enum
{
  /* Shorter build IDs do not tell builds apart.  */
  sframe_shortest_id = 8,
  sframe_longest_id = 64,

  /* The ID and the layout in hexadecimal, a hyphen between, and a NUL.  */
  sframe_name_size = 2 * sframe_longest_id + 1 + 8 + 1,

  sframe_filter_bits = 8192
};

/* An object that has a table of its own is looked for in the store only
   if it passes this Bloom filter.  */
struct sframe_store_index
{
  char magic[sizeof (SFRAME_STORE_MAGIC)];
  unsigned char filter[sframe_filter_bits / 8];
};

/* What identifies an object.  The layout is a hash of where its code and
   its .eh_frame_hdr lie, in case a build ID has been used twice.  */
struct sframe_key
{
  const unsigned char *id;
  size_t id_size;
  uint32_t layout;
};

/* 64-bit FNV-1a, which here also takes whole words.  */
#define SFRAME_HASH_START UINT64_C (0xcbf29ce484222325)

static inline uint64_t
sframe_hash (uint64_t hash, uint64_t value)
{
  return (hash ^ value) * UINT64_C (0x100000001b3);
}

/* A layout is hashed one program header at a time, and then folded.  */
static inline uint64_t
sframe_layout_add (uint64_t hash, const Elf64_Phdr *ph)
{
  if (ph->p_type == PT_LOAD && (ph->p_flags & PF_X))
    return sframe_hash (hash, ph->p_vaddr + ph->p_memsz);
  if (ph->p_type == PT_GNU_EH_FRAME)
    return sframe_hash (sframe_hash (hash, ph->p_vaddr), ph->p_memsz);
  return hash;
}

static inline uint32_t
sframe_layout_fold (uint64_t hash)
{
  return hash ^ (hash >> 32);
}

static inline uint32_t
sframe_layout (const Elf64_Phdr *phdr, size_t phnum)
{
  uint64_t hash = SFRAME_HASH_START;
  for (const Elf64_Phdr *ph = phdr; ph < phdr + phnum; ++ph)
    hash = sframe_layout_add (hash, ph);
  return sframe_layout_fold (hash);
}

/* A table is written as if its object had it at this address.  One that
   is found under the wrong name then describes none of the object's code,
   and the loader need not read it to be sure.  */
static inline uint64_t
sframe_key_address (const struct sframe_key *key)
{
  uint64_t hash = sframe_hash (SFRAME_HASH_START, key->layout);
#pragma GCC unroll 4
  for (size_t i = 0; i < key->id_size; ++i)
    hash = sframe_hash (hash, key->id[i]);
  return hash >> 4 | UINT64_C (1) << 60;
}

/* The first or second bit of the filter for the key with this ADDRESS.  */
static inline unsigned int
sframe_filter_bit (uint64_t address, bool second)
{
  return (address >> (second ? 40 : 20)) % sframe_filter_bits;
}

/* Write the two digits of BYTE at NAME, and return their end.  */
static inline char *
sframe_put_byte (char *name, unsigned char byte)
{
#define ROW(high) \
  high "0" high "1" high "2" high "3" high "4" high "5" high "6" high "7" \
  high "8" high "9" high "a" high "b" high "c" high "d" high "e" high "f"
  static const char pairs[]
    = ROW ("0") ROW ("1") ROW ("2") ROW ("3") ROW ("4") ROW ("5") ROW ("6")
      ROW ("7") ROW ("8") ROW ("9") ROW ("a") ROW ("b") ROW ("c") ROW ("d")
      ROW ("e") ROW ("f");
#undef ROW

  memcpy (name, &pairs[2 * (size_t) byte], 2);
  return name + 2;
}

/* Write KEY's NAME, and return its size.  */
static inline size_t
sframe_key_name (const struct sframe_key *key, char *restrict name)
{
  const char *start = name;

#pragma GCC unroll 4
  for (size_t i = 0; i < key->id_size; ++i)
    name = sframe_put_byte (name, key->id[i]);
  *name++ = '-';
#pragma GCC unroll 4
  for (int shift = 24; shift >= 0; shift -= 8)
    name = sframe_put_byte (name, key->layout >> shift);
  *name++ = '\0';
  return name - start;
}

#endif /* dl-sframe-format.h */
