/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The constants of the SFrame format, for the decoder and for tools that encode.
 */
#ifndef _SFRAME_FORMAT_H
#define _SFRAME_FORMAT_H

#define MAGIC			0xdee2

#define FLAG_SORTED		0x01
#define FLAG_FRAME_POINTER	0x02
#define FLAG_PC_RELATIVE	0x04
#define KNOWN_FLAGS		(FLAG_SORTED | FLAG_FRAME_POINTER | FLAG_PC_RELATIVE)

#define V2_INDEX_ENTRY_SIZE	20
#define V3_INDEX_ENTRY_SIZE	16
#define V3_ATTRIBUTES_SIZE	5

/* A function's first info byte. */
#define FUNC_WIDTH_CODE(info)	((info) & 0x0f)
#define FUNC_REPEATS		0x10
#define FUNC_SIGNAL		0x80

/* Its second, in version 3. */
#define FUNC_TYPE(info2)	((info2) & 0x1f)
#define FUNC_TYPE_DEFAULT	0
#define FUNC_TYPE_FLEXIBLE	1

/* A row's info byte. */
#define ROW_CFA_FROM_SP		0x01
#define ROW_NR_WORDS_SHIFT	1
#define ROW_NR_WORDS(info)	(((info) >> ROW_NR_WORDS_SHIFT) & 0x0f)
#define ROW_WIDTH_SHIFT		5
#define ROW_WIDTH_CODE(info)	(((info) >> ROW_WIDTH_SHIFT) & 0x03)
#define ROW_RA_SIGNED		0x80
#define ROW_MAX_WORDS		15

/* Widths are coded as a power of two: 1, 2 or 4 bytes. */
#define MAX_WIDTH_CODE		2
#define MAX_WIDTH		4

/* A control word of a flexible row. */
#define CONTROL_FROM_REG	0x01
#define CONTROL_DEREF		0x02
#define CONTROL_REG_SHIFT	3

/*
 * What follows is no part of the published format.  A paged table has each rule once, and
 * a change for each address at which the rule changes.
 *
 * Its header counts pages and changes, where another counts functions and rows.  Its
 * auxiliary header is the signature, four bytes for the size of a change, and eight for
 * where the first page of code starts, as an offset from the table.
 *
 * In place of the index, it has the number of each page's first change, then the number
 * of all changes, and then the changes.  A change is three or four bytes, little-endian in
 * any table: its top bits are its place in the page, and the others a rule's number.
 */
#define EXTENSION_SIGNATURE	"dlsf"
#define EXTENSION_HEADER_SIZE	4
#define PAGED_VERSION		0x83
#define PAGED_HEADER_SIZE	16
#define PAGED_PAGE_BITS		10
#define PAGED_PAGE_SIZE		1024U
#define PAGED_RULE_BITS		(32 - PAGED_PAGE_BITS)
#define PAGED_NUMBER_SIZE	4

/*
 * In place of the rows, it has an offset for each rule, and then the rules.  Rule 0
 * stands for no entry.  Any other is a byte with a function's type and these flags, a
 * row without its address, and a count of saved registers, each with its place.
 */
#define PAGED_NO_ROW		0x40
#define PAGED_SIGNAL		0x80
#define PAGED_SAVE_SIZE		3

/* A type: as flexible, but the row's words begin with the CFA's addend, and its index. */
#define FUNC_TYPE_EXTENDED	31
#define INDEX_SCALE_SHIFT	8

/* Likewise, but with the anchor's register, its number of loads, and an offset for each. */
#define FUNC_TYPE_ANCHORED	30

#endif /* _SFRAME_FORMAT_H */
