/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Interpret DWARF call frame instructions, in one pass, for the registers that a table has. */
#ifndef TABLE_CFI_H
#define TABLE_CFI_H

#include "arch/arch.h"
#include "table/cursor.h"

enum cfi_how {
	CFI_LOCATION,
	CFI_UNDEFINED,
	CFI_TOO_COMPLEX,
};

struct cfi_register {
	enum cfi_how how;
	struct sframe_location location;
};

enum cfa_form {
	CFA_REGISTER_OFFSET,
	CFA_EXPRESSION,
	CFA_PLT,
};

/* An expression hides the CFA's register and offset, but does not erase them. */
struct cfi_state {
	enum cfa_form cfa_form;
	u64 cfa_reg, cfa_offset;
	struct cfi_register cfa_expression;
	u8 cfa_index, cfa_index_scale;	/* These four go with the expression, as in a rule. */
	s32 cfa_addend;
	struct sframe_anchor anchor;
	u8 plt_pushed_from;	/* From this byte of each PLT entry on, one more word is pushed. */
	struct cfi_register ra, fp, sp;
	struct saves saves;
	bool ra_signed;
	bool lost;		/* An instruction was not understood. */
};

/* A CIE: what its functions have in common. */
struct cfi_common {
	const struct arch *arch;
	u64 offset;		/* In .eh_frame. */
	u64 code_factor, data_factor, ra_column;
	u8 address_encoding;
	bool is_understood;	/* If not, only the first two have a meaning. */
	bool has_augmentation_data, signal, uses_key_b;
	u8 save_numbers[SFRAME_MAX_REGS];	/* Where each register is among the saves, from 1 on. */
	struct cfi_state initial;
};

/* These two return false if there is no memory. */
bool cfi_run_initial(struct cfi_common *common, struct cursor instructions);

/* The spans below WANTED_FROM may be left out. */
bool cfi_run(const struct cfi_common *common, struct cursor instructions, u64 start, u64 end,
	     u64 wanted_from, struct function *function);

#endif
