#include "binary/cfi_codes.h"
