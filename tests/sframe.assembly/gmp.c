// SPDX-License-Identifier: GPL-3.0-or-later
/* The argument is the size of the numbers, in bits. */
#include <gmp.h>
#include <stdlib.h>

#include "check.h"
#include "work.h"

/* Above this, nothing but the product is made. */
#define SMALL 10000

static mpz_t a, b, product, result;

void prepare(const char *argument)
{
	gmp_randstate_t random;

	gmp_randinit_default(random);
	mpz_inits(a, b, product, result, NULL);
	mpz_urandomb(a, random, atol(argument));
	mpz_urandomb(b, random, atol(argument));
}

void work(void)
{
	mpz_mul(product, a, b);
	if (mpz_sizeinbase(a, 2) > SMALL)
		return;
	mpz_divexact(result, product, b);
	require(!mpz_cmp(result, a));
	mpz_mul(result, a, a);
	mpz_mod(result, result, b);
	mpz_mul_2exp(result, result, 77);
	mpz_tdiv_q_ui(result, result, 1000003);
	require(mpz_gcd_ui(NULL, result, 0x123456789abcdef) && mpz_hamdist(a, b));
}
