// SPDX-License-Identifier: GPL-3.0-or-later
/* Random tables, of each version and ABI, as our decoder and binutils' libsframe read them. */
#include <sframe-api.h>
#include <stdio.h>

#include "decode.h"
#include "random.h"
#include "table.h"

#define NR_TABLES 3000
#define BASE 0x400000

static size_t nr_rules, nr_gaps;

/* Even and not 0, since those mean other things; and small enough for s390x to scale. */
static int32_t random_offset(unsigned int width_code)
{
	int32_t offset = 2 + 2 * below(width_code == 2 ? 1 << 25 : width_code ? 16000 : 63);

	return below(2) ? offset : -offset;
}

static struct function_spec random_function(int64_t start, uint8_t abi)
{
	struct function_spec function = { start, 4 + below(60), below(3), .nr_rows = 1 + below(4) };
	uint32_t period = function.size;

	if (!below(4)) {
		function.info |= FUNCTION_REPEATS;
		function.repeat_size = period = 4 << below(3);
	}
	for (int i = 0; i < function.nr_rows; i++) {
		struct row_spec *row = &function.rows[i];

		*row = (struct row_spec){
			i ? i * (period / 4) + below(period / 4) : 0, below(2), below(3),
			1 + below(abi == ABI_AMD64 ? 2 : 3)
		};
		if (abi <= ABI_AARCH64_LE && below(2))
			row->flags |= ROW_SIGNED;
		for (int word = 0; word < row->nr_words; word++)
			row->words[word] = random_offset(row->width_code);
	}
	return function;
}

static bool same_offset(const struct sframe_location *ours, int32_t theirs, int error)
{
	return error ? ours->base == SFRAME_UNCHANGED :
		       ours->base == SFRAME_FROM_CFA && ours->deref && ours->offset == theirs;
}

static bool agree_at(const struct sframe_table *table, const sframe_decoder_ctx *context, int64_t pc)
{
	int error = 0, ra_error = 0, fp_error = 0;
	sframe_frame_row_entry row;
	struct sframe_rule rule;
	enum sframe_status status = sframe_lookup(table, BASE + pc, &rule);
	int32_t ra, fp;

	if (sframe_find_fre(context, pc, &row)) {
		nr_gaps++;
		return status == SFRAME_NO_ENTRY;
	}
	nr_rules++;
	ra = sframe_fre_get_ra_offset(context, &row, SFRAME_FDE_TYPE_DEFAULT, &ra_error);
	fp = sframe_fre_get_fp_offset(context, &row, SFRAME_FDE_TYPE_DEFAULT, &fp_error);

	return status == SFRAME_OK &&
	       rule.cfa.reg == (sframe_fre_get_base_reg_id(&row, &error) == SFRAME_BASE_REG_SP ?
				table->abi->sp_reg : table->abi->fp_reg) &&
	       rule.cfa.offset == sframe_fre_get_cfa_offset(context, &row, SFRAME_FDE_TYPE_DEFAULT, &error) &&
	       rule.ra_signed == sframe_fre_get_ra_mangled_p(context, &row, &error) && !error &&
	       same_offset(&rule.ra, ra, ra_error) && same_offset(&rule.fp, fp, fp_error);
}

/* libsframe finds nothing in a table whose addresses are not PC-relative. */
static bool agree_on_table(uint8_t version, uint8_t abi)
{
	static _Alignas(8) uint8_t bytes[4096];
	struct function_spec functions[20];
	const struct table_spec spec = {
		version, TABLE_SORTED | TABLE_PC_RELATIVE, abi, 0,
		1 + below(ARRAY_SIZE(functions)), functions
	};
	int64_t first = (int64_t)below(1000) - 800, end = first;
	struct sframe_memory memory = { bytes, BASE };
	sframe_decoder_ctx *context;
	struct sframe_table table;
	bool agree = true;
	int error = 0;

	for (uint32_t i = 0; i < spec.nr_functions; i++) {
		functions[i] = random_function(end + below(2) * below(16), abi);
		end = functions[i].start + functions[i].size;
	}
	memory.size = build_table(bytes, &spec);
	context = sframe_decode((const char *)bytes, memory.size, &error);
	if (!context || sframe_open(&table, &memory, BASE, memory.size) != SFRAME_OK)
		return false;

	for (int64_t pc = first - 2; agree && pc < end + 2; pc++)
		if (!(agree = agree_at(&table, context, pc)))
			printf("they differ at %ld\n", pc);
	sframe_decoder_free(&context);
	return agree;
}

int main(void)
{
	for (uint8_t version = 2; version <= 3; version++) {
		for (uint8_t abi = ABI_AARCH64_BE; abi <= ABI_S390X; abi++) {
			int agreed = 0;

			nr_rules = nr_gaps = 0;
			while (agreed < NR_TABLES / 8 && agree_on_table(version, abi))
				agreed++;
			check(agreed == NR_TABLES / 8 && nr_rules > nr_gaps && nr_gaps,
			      "version %d, ABI %d", version, abi);
		}
	}
	return checks_done();
}
