/* Runtimes that are only recognised, to tell their users why their functions are missing. */
#ifndef PFL_LANGUAGE_UNREAD_H
#define PFL_LANGUAGE_UNREAD_H

#include "language/language.h"

extern const struct pfl_language pfl_ruby_language, pfl_php_language, pfl_perl_language;

#endif
