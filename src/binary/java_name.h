/* The names that JVMTI agents give to compiled Java methods, in jitdumps and perf's ELF files. */
#ifndef PFL_BINARY_JAVA_NAME_H
#define PFL_BINARY_JAVA_NAME_H

#include "base/buffer.h"

/*
 * Appends two strings for "Lshop/Cart;add(I[Ljava/lang/String;)V": "shop.Cart.add" and
 * "(int, java.lang.String[])". False, with nothing appended, for a symbol of another form.
 */
bool pfl_java_name(const char *symbol, struct pfl_buffer *name, struct pfl_buffer *parameters);

/* Appends only the second, for "(I[Ljava/lang/String;)V". False if that is malformed. */
bool pfl_java_parameters(const char *descriptor, struct pfl_buffer *parameters);

#endif
