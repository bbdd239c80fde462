/*
 * Variables get their names as code does, under keys that no offset in a file can equal. A key is
 * an address less the bias of the binary's mapping of code, plus PFL_DATA_KEY. So it can be worked
 * out without the binary, and without a mapping of the data, which .bss does not have.
 */
#ifndef PFL_BINARY_DATA_KEY_H
#define PFL_BINARY_DATA_KEY_H

#include "binary/image.h"

#define PFL_DATA_KEY (UINT64_C(3) << 61)

/* Stores the file's own address for a key. False unless that is in one of its sections of data. */
bool pfl_data_key_address(const struct pfl_image *image, uint64_t key, uint64_t *address);

#endif
