#ifndef PFL_STORE_SIPHASH_H
#define PFL_STORE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

/* SipHash-2-4 with a key of zeros, as ClickHouse's sipHash64(). Stores hold its results. */
uint64_t pfl_siphash(const void *bytes, size_t size);

#endif
