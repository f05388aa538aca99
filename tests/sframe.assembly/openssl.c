// SPDX-License-Identifier: GPL-3.0-or-later
/* The argument is "symmetric" or "numbers".  OPENSSL_ia32cap and OPENSSL_armcap choose among the routines. */
#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <string.h>

#include "check.h"
#include "work.h"

static const char *const cipher_names[] = {
	"AES-128-GCM", "AES-256-CTR", "AES-128-CBC", "AES-128-XTS", "AES-128-OCB", "ChaCha20-Poly1305",
};
static const char *const digest_names[] = { "MD5", "SHA1", "SHA256", "SHA512", "SHA3-256" };

static EVP_CIPHER_CTX *ciphers[ARRAY_SIZE(cipher_names)];
static EVP_MD_CTX *digests[ARRAY_SIZE(digest_names)];
static unsigned char input[1100], output[sizeof(input) + EVP_MAX_BLOCK_LENGTH];
static bool wants_numbers;

static BIGNUM *base, *exponent, *modulus, *result;
static BN_MONT_CTX *montgomery;
static BN_CTX *scratch;
static EC_GROUP *curve;
static EC_POINT *point;

static void prepare_symmetric(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(ciphers); i++) {
		ciphers[i] = EVP_CIPHER_CTX_new();
		require(EVP_EncryptInit(ciphers[i], EVP_get_cipherbyname(cipher_names[i]), input, input + 64));
	}
	for (size_t i = 0; i < ARRAY_SIZE(digests); i++) {
		digests[i] = EVP_MD_CTX_new();
		require(EVP_DigestInit(digests[i], EVP_get_digestbyname(digest_names[i])));
	}
}

static void prepare_numbers(void)
{
	scratch = BN_CTX_new();
	montgomery = BN_MONT_CTX_new();
	base = BN_bin2bn(input + 200, 63, NULL);
	exponent = BN_bin2bn(input + 300, 1, NULL);
	modulus = BN_bin2bn(input + 100, 64, NULL);
	result = BN_new();
	require(BN_set_bit(modulus, 0) && BN_MONT_CTX_set(montgomery, modulus, scratch));

	curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
	point = EC_POINT_dup(EC_GROUP_get0_generator(curve), curve);
}

void prepare(const char *argument)
{
	for (size_t i = 0; i < sizeof(input); i++)
		input[i] = i * 37 + 1;
	wants_numbers = !strcmp(argument, "numbers");
	(wants_numbers ? prepare_numbers : prepare_symmetric)();
}

void work(void)
{
	int size;

	if (wants_numbers) {
		require(BN_mod_exp_mont_consttime(result, base, exponent, modulus, scratch, montgomery));
		require(EC_POINT_mul(curve, point, exponent, NULL, NULL, scratch));
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ciphers); i++)
		require(EVP_EncryptUpdate(ciphers[i], output, &size, input, sizeof(input)));
	for (size_t i = 0; i < ARRAY_SIZE(digests); i++)
		require(EVP_DigestUpdate(digests[i], input, 300));
}
